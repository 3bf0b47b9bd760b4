// Runs code on its stack, as gfortran's trampolines for internal procedures do.

int main() {
  constexpr unsigned char return_instruction = 0xc3;
  volatile unsigned char code = return_instruction;
  reinterpret_cast<void (*)()>(const_cast<unsigned char*>(&code))();
  return 0;
}
