// To weft-exec, an MPI library is one that defines this.
extern "C" int PMPI_Init(int* /*count*/, char*** /*words*/) { return 0; }
