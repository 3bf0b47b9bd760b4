#include <cstdlib>
#include <string>

#include <weft/runtime.hpp>

#include "runtime/loader/plugin_loader.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/variable.hpp"

namespace {

using weft::test::Variable;

void load_fake(const char* name) {
  static_cast<void>(
      weft::detail::load_plugin(name, {"/no/such/folder", FAKE_PLUGIN_FOLDER}, false));
}

}  // namespace

TEST_CASE("an unknown back end or device is refused with the valid ones") {
  CHECK_THROWS_WITH(
      weft::Runner("cude"),
      ContainsSubstring("\"cude\"") &&
          ContainsSubstring("host, shared, threads, emulated, cuda, hip, sycl, auto"));
  CHECK_THROWS_WITH(weft::Runner("emulated", 4), ContainsSubstring("has 4"));
  CHECK_THROWS_AS(weft::Runner("host", -1), weft::UsageError);
  CHECK_THROWS_AS(weft::Runner({.backend = "host", .cores = -1}), weft::UsageError);
}

TEST_CASE("each way that a plug-in can fail has its own message, with the path") {
  const std::string folder = FAKE_PLUGIN_FOLDER;
  CHECK_THROWS_WITH(load_fake("absent"),
                    ContainsSubstring("not found; tried /no/such/folder/libweft-absent.so, " +
                                      folder + "/libweft-absent.so"));
  CHECK_THROWS_WITH(load_fake("text"), ContainsSubstring("cannot load " + folder));
  CHECK_THROWS_WITH(load_fake("partial"),
                    ContainsSubstring("libweft-partial.so is not a Weft plug-in: it lacks the "
                                      "symbol weft_plugin_create"));
  CHECK_THROWS_WITH(load_fake("newer"), ContainsSubstring("libweft-newer.so has plug-in version"));
  CHECK_THROWS_WITH(load_fake("hip"),
                    ContainsSubstring("libweft-hip.so found no device: the slot is empty"));
}

TEST_CASE("WEFT_PLUGIN_PATH comes before the library's own folders") {
  const Variable path("WEFT_PLUGIN_PATH", "/no/such/folder::" FAKE_PLUGIN_FOLDER);
  CHECK_THAT(weft::backend_info("hip").unavailable, ContainsSubstring("the slot is empty"));
  CHECK_THROWS_AS(weft::Runner("hip"), weft::DeviceError);
}

TEST_CASE("WEFT_MEMORY sets the default kind of memory, and a queue's option overrides it") {
  const Variable memory("WEFT_MEMORY", " Unified ");
  const weft::Runner runner;
  weft::RunQueue plain = runner.make_queue();
  weft::RunQueue pinned = runner.make_queue({.memory = weft::Memory::pinned});
  CHECK(weft::Array<int>(plain, 1).memory() == weft::Memory::unified);
  CHECK(weft::Array<int>(pinned, 1).memory() == weft::Memory::pinned);
}

TEST_CASE("a bad setting is refused by name") {
  for (const std::string& name : weft::detail::runtime_setting_names()) {
    if (name == "WEFT_PLUGIN_PATH") continue;
    for (const char* value : {"-1", "2x", "99999999999999999999"}) {
      const Variable variable(name.c_str(), value);
      CHECK_THROWS_WITH(weft::Runner(), ContainsSubstring(name + " is \"" + value + "\""));
    }
  }
}

// It needs the real plug-ins, so it runs in a process of its own.
TEST_CASE("auto is the first vendor with a device, where a plain file cannot launch",
          "[.vendors]") {
  std::string expected = "host";
  for (const char* vendor : {"sycl", "hip", "cuda"}) {
    const weft::BackendInfo info = weft::backend_info(vendor);
    CHECK(info.devices.empty() != info.unavailable.empty());
    if (info.devices.empty()) continue;
    expected = vendor;
    weft::RunQueue queue = weft::Runner(vendor).make_queue();
    CHECK_THROWS_WITH(weft::parallel_for(queue, "step", 1, [](std::int64_t) {}),
                      ContainsSubstring("step: this kernel was not compiled for the " + expected));
  }
  CHECK(weft::Runner("auto").backend() == expected);
  CHECK(weft::list_backends().size() == weft::backend_names().size());
}
