// The one call of UCX that Weft makes, as a build without support for threads answers it.

#include <cstdint>

struct UcxAttributes {
  std::uint64_t field_mask;
  int max_thread_level;
};

extern "C" std::int8_t ucp_lib_query(void* argument) {
  auto* const attributes = static_cast<UcxAttributes*>(argument);
  constexpr int serialized = 1;
  if ((attributes->field_mask & 1) != 0) attributes->max_thread_level = serialized;
  return 0;
}
