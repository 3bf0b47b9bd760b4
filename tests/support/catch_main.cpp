// The main of every test program. With Catch2 2 this file also holds Catch2 itself, which is slow
// to compile, so it is built once.

#if __has_include(<catch2/catch_session.hpp>)
#include <catch2/catch_session.hpp>
#else
#define CATCH_CONFIG_RUNNER
#include <catch2/catch.hpp>
#endif

int main(int argc, char** argv) {
  Catch::Session session;
  // The processes of an MPI job must run the tests in one order, and Catch2 3 shuffles them.
#if __has_include(<catch2/catch_session.hpp>)
  session.configData().runOrder = Catch::TestRunOrder::Declared;
#else
  // A filter that matches nothing is a failure, as it is in Catch2 3.
  session.configData().warnings = Catch::WarnAbout::NoTests;
#endif
  return session.run(argc, argv);
}
