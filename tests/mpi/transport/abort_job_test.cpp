#include "mpi/transport/abort_job.hpp"

#include <array>
#include <atomic>

#include "tests/support/catch.hpp"

TEST_CASE("An abort waits for the reader of its last words, but not for ever") {
  using namespace std::chrono_literals;
  std::array<int, 2> ends{};
  REQUIRE(pipe(ends.data()) == 0);
  REQUIRE(write(ends[1], "!", 1) == 1);

  const auto deadline = std::chrono::steady_clock::now() + 10ms;
  weft::detail::wait_until_read(ends[1], deadline);
  CHECK(std::chrono::steady_clock::now() >= deadline);

  std::atomic<bool> reading{false};
  char word = 0;
  std::thread reader([&] {
    std::this_thread::sleep_for(20ms);
    reading = true;
    if (read(ends[0], &word, 1) != 1) word = 0;
  });
  weft::detail::wait_until_read(ends[1], std::chrono::steady_clock::time_point::max());
  CHECK(reading.load());
  reader.join();
  CHECK(word == '!');
  for (const int end : ends) close(end);
}
