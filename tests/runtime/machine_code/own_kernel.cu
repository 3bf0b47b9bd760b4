// A program's own kernel, in a file that includes nothing of Weft's.

#include <complex>

extern "C" __global__ void own_product(std::complex<double>* z) { z[0] *= z[1]; }
