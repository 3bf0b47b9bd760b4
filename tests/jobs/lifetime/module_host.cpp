// Loads a module, calls it and unloads it, twice.

#include <dlfcn.h>

#include <cstdio>

int main(int argc, char** argv) {
  for (int round = 0; round < 2; ++round) {
    void* module = argc > 1 ? dlopen(argv[1], RTLD_NOW | RTLD_LOCAL) : nullptr;
    if (module == nullptr) return 2;
    if (reinterpret_cast<int (*)()>(dlsym(module, "solve"))() != 0) return 3;
    dlclose(module);
    if (dlopen(argv[1], RTLD_NOW | RTLD_NOLOAD) == nullptr) std::puts("the module is gone");
  }
  return 0;
}
