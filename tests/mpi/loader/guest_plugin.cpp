#include "tests/mpi/loader/guest_library.hpp"

namespace {

int plugin_total = 0;
alignas(512) thread_local int plugin_tls = 17;

[[gnu::constructor]] void open_plugin() { library_text += " plug-in"; }
[[gnu::destructor]] void close_plugin() { library_text += " closed"; }

}  // namespace

extern "C" int plugin_add(int value) {
  plugin_total += value;
  plugin_tls += value;
  return 1000 * plugin_total + plugin_tls + library_number;
}
