#include "lib/team/stack_end.hpp"

namespace weft::detail {

int call_at_stack_end(int (*body)(const void*, Comm&), const void* state, Comm& world) {
  const volatile int code = body(state, world);  // A tail call would leave no frame.
  return code;
}

}  // namespace weft::detail
