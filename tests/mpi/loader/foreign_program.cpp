// The call keeps the linker from dropping the library.
extern "C" int PMPI_Init(int* count, char*** words);

int main(int argc, char** argv) { return PMPI_Init(&argc, &argv); }
