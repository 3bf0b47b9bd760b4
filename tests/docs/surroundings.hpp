#pragma once

// What a fragment of the manual may use without declaring it. Fragments are compiled, never linked.

#include <cstdint>
#include <cstdio>
#include <map>
#include <numeric>
#include <random>
#include <vector>

#include <weft/mpi.hpp>
#include <weft/weft.hpp>

namespace manual {

struct Particle {
  double position, velocity;
};

extern int argc;
extern char** argv;

extern weft::Comm world;
extern int left, right, below, above, new_owner, period;
extern std::vector<weft::Request> requests;

extern weft::RunQueue queue, compute, transfer;
extern std::int64_t n, nx, ny, nz, size;
extern weft::View<double> x, y;
extern weft::Array<double> pressure, velocity;

extern double residual;
extern Particle particle;
extern std::vector<Particle> particles;
extern std::vector<std::int64_t> owned_ids, needed_ids;
extern std::vector<std::int64_t> low_face, low_ghosts, high_face, high_ghosts;

void update_interior(weft::RunQueue&);
void update_boundary(weft::RunQueue&);
void read_table(weft::View<double>);

}  // namespace manual
