// A library that uses Weft, for a program that knows nothing of it.

#include <weft/team.hpp>

extern "C" int solve() {
  static weft::Team team({.backend = "emulated"});
  return team.run([](weft::Comm& world) { return world.allreduce(1, weft::sum) - world.size(); });
}
