// The corners of instructions that Weft's own kernels do not reach, against PTX's manual.

#include <bit>
#include <vector>

#include "tests/cuda_stand_in/self_tests/ptx_kernel.hpp"

namespace cuda_stand_in {
namespace {

/// What each thread leaves in `%d0`.
std::vector<std::uint64_t> results_of(const std::string& body, unsigned threads,
                                      const std::string& functions = "") {
  std::uint64_t* const words = managed_words(static_cast<int>(threads));
  const std::string store =
      "mov.u32 %r3, %tid.x; mad.wide.u32 %data, %r3, 8, %data; st.u64 [%data], %d0;";
  REQUIRE(launch_ptx(body + store, words, threads, nullptr, functions) == cudaSuccess);
  cudaDeviceSynchronize();
  return {words, words + threads};
}

}  // namespace

TEST_CASE("Instructions with a result of 32 bits") {
  const auto bits = [](float value) { return std::bit_cast<std::uint32_t>(value); };
  for (const auto& [body, expected] : std::vector<std::pair<std::string, std::uint32_t>>{
           {"mul.hi.s32 %r0, -2, 3;", 0xffffffff},
           {"mul.hi.u32 %r0, -2, 3;", 2},
           {"shr.s32 %r0, -8, 40;", 0xffffffff},
           {"shr.u32 %r0, -8, 1;", 0x7ffffffc},
           {"shl.b32 %r0, 1, 32;", 0},
           {"rem.s32 %r0, -7, 2;", 0xffffffff},
           {"abs.s32 %r0, -7;", 7},
           {"bfe.s32 %r0, 0xb0, 4, 4;", 0xfffffffb},
           {"bfe.u32 %r0, -1, 28, 8;", 15},
           {"bfi.b32 %r0, 0xff, 0x10000, 4, 4;", 0x100f0},
           {"bfind.s32 %r0, -3;", 1},
           {"bfind.shiftamt.u32 %r0, 1;", 31},
           {"bmsk.clamp.b32 %r0, 4, 40;", 0xfffffff0},
           {"shf.l.wrap.b32 %r0, 0x80000000, 1, 33;", 3},
           {"shf.r.clamp.b32 %r0, 1, 7, 33;", 7},
           {"prmt.b32 %r0, 0x33221180, 0x77665544, 0x8714;", 0xff771144},
           {"lop3.b32 %r0, 12, 10, 1, 0xea;", 9},
           {"add.cc.u32 %r1, -1, 1; addc.u32 %r0, 5, 0;", 6},
           {"sub.cc.u32 %r1, 0, 1; subc.u32 %r0, 5, 0;", 4},
           {"mad.lo.cc.u32 %r1, -1, -1, -1; madc.hi.u32 %r0, -1, -1, 0;", 0xffffffff},
           {"cvt.rzi.s32.f32 %r0, 0f7F800000;", 0x7fffffff},
           {"cvt.rmi.s32.f32 %r0, 0fBF000000;", 0xffffffff},
           {"cvt.rni.f32.f32 %r0, 0f40200000;", bits(2)},
           {"cvt.rp.f32.s32 %r0, 16777217;", bits(16777218.0F)},
           {"cvt.sat.f32.f32 %r0, 0f40200000;", bits(1)},
           {"add.rm.f32 %r0, 0f3F800000, 0f80000001;", 0x3f7fffff},
           {"min.f32 %r0, 0f7FFFFFFF, 0f3F800000;", bits(1)},
           {"max.f32 %r0, 0f80000000, 0f00000000;", 0},
           {"copysign.f32 %r0, 0f80000000, 0f3F800000;", bits(-1)},
           {"setp.ne.f32 %p0, 0f7FFFFFFF, 0f00000000; selp.u32 %r0, 1, 2, %p0;", 2},
           {"setp.ltu.f32 %p0, 0f7FFFFFFF, 0f00000000; selp.u32 %r0, 1, 2, %p0;", 1},
           {"mov.pred %p1, 1; setp.eq.and.s32 %p0, 1, 1, !%p1; selp.u32 %r0, 1, 2, %p0;", 2},
           {"atom.min.s32 %r1, [%data], -4; red.max.u32 [%data], 9; ld.u32 %r0, [%data];",
            0xfffffffc},
           {"atom.dec.u32 %r1, [%data], 6; ld.u32 %r0, [%data];", 6}}) {
    CAPTURE(body);
    CHECK(results_of(body + "cvt.u64.u32 %d0, %r0;", 1)[0] == expected);
  }
}

TEST_CASE("Functions take arguments, return early, and see the module's variables") {
  const std::string functions = R"(
      .const .align 4 .b32 table[2] = {7, -1};
      .func (.param .b64 result) pick(.param .b32 index) {
        .reg .pred %p<1>; .reg .b64 %d<1>;
        ld.param.u32 %d0, [index];
        st.param.b64 [result], 100;
        setp.gt.u64 %p0, %d0, 1;
        @%p0 ret;
        mad.lo.s64 %d0, %d0, 4, table;
        ld.const.s32 %d0, [%d0];
        st.param.b64 [result], %d0;
      })";
  const std::string body = R"({
      .param .b32 in; .param .b64 out;
      st.param.b32 [in], %tid.x;
      call.uni (out), pick, (in);
      ld.param.b64 %d0, [out]; })";
  CHECK(results_of(body, 3, functions) == std::vector<std::uint64_t>{7, ~0ULL, 100});
}

TEST_CASE("Lanes and blocks exchange values") {
  using Results = std::vector<std::uint64_t>;
  const auto of_four = [](const std::string& body) {
    return results_of(
        "setp.lt.u32 %p0, %tid.x, 3; and.b32 %r1, %tid.x, 1;" + body + "cvt.u64.u32 %d0, %r0;", 4);
  };
  CHECK(of_four("shfl.sync.bfly.b32 %r0, %tid.x, 2, 31, 15;") == Results{2, 3, 0, 1});
  CHECK(of_four("shfl.sync.down.b32 %r0|%p1, %tid.x, 1, 0x1e1f, 15;") == Results{1, 1, 3, 3});
  CHECK(of_four("vote.sync.ballot.b32 %r0, !%p0, 15;") == Results(4, 8));
  CHECK(of_four("match.any.sync.b32 %r0, %r1, 15;") == Results{5, 10, 5, 10});
  CHECK(of_four("redux.sync.add.u32 %r0, %tid.x, 15;") == Results(4, 6));
  CHECK(of_four("bar.red.popc.u32 %r0, 0, %p0;") == Results(4, 3));
}

}  // namespace cuda_stand_in
