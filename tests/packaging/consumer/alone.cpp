// A user's program without MPI: a sum on the back end that its argument names.

#include <cstdint>
#include <cstdio>

#include <weft/runtime.hpp>

int main(int argc, char** argv) {
  std::printf("Weft %d.%d.%d, or %s\n", WEFT_VERSION_MAJOR, WEFT_VERSION_MINOR, WEFT_VERSION_PATCH,
              WEFT_VERSION_STRING);
  try {
    weft::RunQueue queue = weft::Runner(argc > 1 ? argv[1] : "host").make_queue();
    const int sum = weft::parallel_reduce(
        queue, 101, weft::sum, WEFT_LAMBDA(std::int64_t i) { return static_cast<int>(i); });
    std::printf("sum %d\n", sum);
  } catch (const weft::Error& error) {
    std::printf("caught: %s\n", error.what());
  }
}
