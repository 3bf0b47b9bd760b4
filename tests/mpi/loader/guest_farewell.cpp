#include <cstdio>

int farewell_rank = -1;

namespace {

[[gnu::destructor]] void say_farewell() {
  if (farewell_rank >= 0) std::printf("%d destroyed plug-in %s\n", farewell_rank, PLUGIN_NAME);
}

}  // namespace
