#include <algorithm>
#include <array>
#include <cmath>

#include <weft/exchange.hpp>
#include <weft/md_view.hpp>

#include "bench/compare/row.hpp"

namespace bench {
namespace {

/// A slab of a 3-D field, in a ring of ranks along y. Its faces are `side` rows of `side` values.
class Slab {
 public:
  static constexpr int low_ghost = 0;
  static constexpr int low_face = 1;
  static constexpr int high_face = 8;
  static constexpr int high_ghost = 9;

  Slab(Participant& participant, std::int64_t side, int rank, int ranks)
      : side_(side),
        rank_(rank),
        below_((rank + ranks - 1) % ranks),
        above_((rank + 1) % ranks),
        field_(participant.input.first(side * (high_ghost + 1) * side)) {}

  [[nodiscard]] std::int64_t side() const { return side_; }
  [[nodiscard]] int below() const { return below_; }
  [[nodiscard]] int above() const { return above_; }
  [[nodiscard]] Data field() const { return field_; }
  [[nodiscard]] Data row(int y, std::int64_t z) const {
    return field_.subspan(row_start(y, z), side_);
  }

  [[nodiscard]] std::vector<std::int64_t> indices(int y) const {
    std::vector<std::int64_t> all;
    for (std::int64_t z = 0; z < side_; ++z) {
      for (std::int64_t x = 0; x < side_; ++x) all.push_back(row_start(y, z) + x);
    }
    return all;
  }

  /// Times each exchange alone, between writing new faces and reading the ghosts.
  template <class Link, class Work>
  double time(const Link& link, std::int64_t iterations, const Work& exchange) {
    double seconds = 0;
    for (std::int64_t i = 0; i < iterations; ++i) {
      ++stamp_;
      for (std::int64_t z = 0; z < side_; ++z) {
        for (const int y : {low_face, high_face}) write_ramp(row(y, z), first_value(rank_, y, z));
      }
      seconds += time_together(link, exchange);
      for (std::int64_t z = 0; z < side_; ++z) {
        expect_right_data(is_ramp(row(low_ghost, z), first_value(below_, high_face, z)) &&
                          is_ramp(row(high_ghost, z), first_value(above_, low_face, z)));
      }
    }
    return seconds;
  }

 private:
  [[nodiscard]] std::int64_t row_start(int y, std::int64_t z) const {
    return (z * (high_ghost + 1) + y) * side_;
  }
  [[nodiscard]] double first_value(int rank, int y, std::int64_t z) const {
    return stamp_ + 1e10 * rank + static_cast<double>(row_start(y, z));
  }

  std::int64_t side_;
  int rank_;
  int below_;
  int above_;
  Data field_;
  double stamp_ = 0;
};

constexpr int downward = 0;
constexpr int upward = 1;

class PlannedHalo {
 public:
  PlannedHalo(Participant& participant, std::int64_t side)
      : link_(*participant.world),
        slab_(participant, side, link_.rank(), link_.size()),
        plan_(link_.comm(),
              {{slab_.below(), slab_.indices(Slab::low_face), slab_.indices(Slab::low_ghost),
                weft::Tag{downward}, weft::Tag{upward}},
               {slab_.above(), slab_.indices(Slab::high_face), slab_.indices(Slab::high_ghost),
                weft::Tag{upward}, weft::Tag{downward}}}) {}

  double operator()(std::int64_t iterations) {
    return slab_.time(link_, iterations, [&] {
      plan_.begin(slab_.field());
      plan_.end();
    });
  }

 private:
  WeftLink link_;
  Slab slab_;
  weft::Exchange plan_;
};

/// It knows the layout, so it packs whole rows and reads no index list.
class HandWrittenHalo {
 public:
  HandWrittenHalo(Participant& participant, std::int64_t side)
      : link_(MPI_COMM_WORLD),
        slab_(participant, side, link_.rank(), link_.size()),
        buffers_(participant.output.first(4 * side * side)) {}

  double operator()(std::int64_t iterations) {
    return slab_.time(link_, iterations, [&] {
      std::array<MPI_Request, 4> requests{};
      link_.irecv(buffer(0), slab_.below(), upward, requests[0]);
      link_.irecv(buffer(1), slab_.above(), downward, requests[1]);
      link_.isend(pack(Slab::low_face, buffer(2)), slab_.below(), downward, requests[2]);
      link_.isend(pack(Slab::high_face, buffer(3)), slab_.above(), upward, requests[3]);
      MpiLink::wait_all(requests);
      unpack(buffer(0), Slab::low_ghost);
      unpack(buffer(1), Slab::high_ghost);
    });
  }

 private:
  [[nodiscard]] Data buffer(std::size_t i) const {
    return buffers_.subspan(i * buffers_.size() / 4, buffers_.size() / 4);
  }
  [[nodiscard]] Data pack(int y, Data packed) const {
    for (std::int64_t z = 0; z < slab_.side(); ++z) {
      std::copy_n(slab_.row(y, z).data(), slab_.side(), &packed[z * slab_.side()]);
    }
    return packed;
  }
  void unpack(Data packed, int y) const {
    for (std::int64_t z = 0; z < slab_.side(); ++z) {
      std::copy_n(&packed[z * slab_.side()], slab_.side(), slab_.row(y, z).data());
    }
  }

  MpiLink link_;
  Slab slab_;
  Data buffers_;
};

/// The faces as messages of strided views, with no plan.
class FaceViews {
 public:
  FaceViews(Participant& participant, std::int64_t side)
      : link_(*participant.world), slab_(participant, side, link_.rank(), link_.size()) {}

  double operator()(std::int64_t iterations) {
    const weft::Comm& comm = link_.comm();
    const weft::MdView field(slab_.field().data(), slab_.side(), Slab::high_ghost + 1,
                             slab_.side());
    const auto face = [&](int y) { return field.slice(weft::all, y, weft::all); };
    return slab_.time(link_, iterations, [&] {
      std::array requests{comm.irecv(face(Slab::low_ghost), slab_.below(), weft::Tag{upward}),
                          comm.irecv(face(Slab::high_ghost), slab_.above(), weft::Tag{downward}),
                          comm.isend(face(Slab::low_face), slab_.below(), weft::Tag{downward}),
                          comm.isend(face(Slab::high_face), slab_.above(), weft::Tag{upward})};
      weft::wait_all(requests);
    });
  }

 private:
  WeftLink link_;
  Slab slab_;
};

/// The same with a vector datatype.
class FaceDatatypes {
 public:
  FaceDatatypes(Participant& participant, std::int64_t side)
      : link_(MPI_COMM_WORLD), slab_(participant, side, link_.rank(), link_.size()) {
    const int count = static_cast<int>(side);
    MPI_Type_vector(count, count, count * (Slab::high_ghost + 1), MPI_DOUBLE, &face_);
    MPI_Type_commit(&face_);
  }
  FaceDatatypes(const FaceDatatypes&) = delete;
  FaceDatatypes& operator=(const FaceDatatypes&) = delete;
  ~FaceDatatypes() { MPI_Type_free(&face_); }

  double operator()(std::int64_t iterations) {
    const auto first = [&](int y) { return slab_.row(y, 0).data(); };
    MPI_Comm comm = link_.comm();
    return slab_.time(link_, iterations, [&] {
      std::array<MPI_Request, 4> requests{};
      MPI_Irecv(first(Slab::low_ghost), 1, face_, slab_.below(), upward, comm, requests.data());
      MPI_Irecv(first(Slab::high_ghost), 1, face_, slab_.above(), downward, comm, &requests[1]);
      MPI_Isend(first(Slab::low_face), 1, face_, slab_.below(), downward, comm, &requests[2]);
      MPI_Isend(first(Slab::high_face), 1, face_, slab_.above(), upward, comm, &requests[3]);
      MpiLink::wait_all(requests);
    });
  }

 private:
  MpiLink link_;
  Slab slab_;
  MPI_Datatype face_ = MPI_DATATYPE_NULL;
};

std::int64_t side_of_face(std::int64_t bytes) {
  return static_cast<std::int64_t>(std::sqrt(static_cast<double>(bytes) / 8));
}

template <class OnWeft, class OnMpi>
std::vector<Contender> slab_contenders(std::int64_t side) {
  return {{"Weft", Players::ranks,
           [=](Participant& participant) { return make_loop<OnWeft>(participant, side); }},
          {"MPI", Players::processes,
           [=](Participant& participant) { return make_loop<OnMpi>(participant, side); }}};
}

}  // namespace

void add_halo_rows(Catalogue& catalogue, Shape shape) {
  const Target target{shape == Shape::threads ? 1.5 : 0.9};
  for (const std::int64_t bytes :
       catalogue.sizes({2 * kib, 8 * kib, 32 * kib, 128 * kib, 512 * kib})) {
    const std::int64_t side = side_of_face(bytes);
    catalogue.add(shape, "halo", 8 * side * side, target_if(side >= 16 && side <= 256, target),
                  slab_contenders<PlannedHalo, HandWrittenHalo>(side));
  }
  for (const std::int64_t bytes : catalogue.sizes({2 * kib, 32 * kib, 512 * kib})) {
    const std::int64_t side = side_of_face(bytes);
    catalogue.add(shape, "strided", 8 * side * side,
                  target_if(side == 256, {shape == Shape::threads ? 2.0 : 0.9}),
                  slab_contenders<FaceViews, FaceDatatypes>(side));
  }
}

}  // namespace bench
