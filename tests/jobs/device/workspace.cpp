#include "tests/jobs/device/workspace.hpp"

#include <cstdio>
#include <cstdlib>
#include <string>

#include <weft/backends.hpp>

namespace weft::test {

void on_devices(const Body& body) {
  constexpr int meson_skip_code = 77;
  const char* variable = std::getenv("WEFT_TEST_BACKEND");
  const std::string backend = variable == nullptr ? "emulated" : variable;
  if (backend == "cuda" || backend == "hip" || backend == "sycl") {
    if (const BackendInfo info = backend_info(backend); info.devices.empty()) {
      std::printf("Skipped: %s\n", info.unavailable.c_str());
      std::exit(meson_skip_code);
    }
  }
  at_every_shape(body, backend);
}

Words filled_words(std::int64_t count, std::uint64_t id) {
  Words words(count);
  for (std::int64_t i = 0; i < count; ++i) words[i] = kernels::filled_word(id, i);
  return words;
}

Workspace::Workspace(const Comm& comm, CallSite site)
    : queue(comm.runner().make_queue()), wrong_words_(queue, 1, Memory::device), site_(site) {
  queue.fill(wrong_words_, 0);
}

Workspace::~Workspace() {
  try {
    expect_equal(wrong_words_.to_vector()[0], 0, "the number of wrong words", site_);
  } catch (const Error& error) {
    record_failure(error.what(), site_);
  }
}

Words Workspace::read(View<const Word> words) {
  Words copy(words.size());
  queue.copy(words, copy);
  queue.wait();
  return copy;
}

void Workspace::expect_filled(View<const Word> words, std::uint64_t id, CallSite site) {
  expect_words(read(words), filled_words(words.size(), id), site);
}

void Workspace::expect_filled_later(View<const Word> words, std::uint64_t id) {
  kernels::count_wrong(queue, words, id, wrong_words_);
}

}  // namespace weft::test
