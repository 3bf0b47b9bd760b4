// Every function of <complex> that only the host can run. With IN_KERNEL, a kernel calls them.

#include <complex>

#include <weft/parallel_for.hpp>

using Complex = std::complex<double>;

WEFT_FUNCTION inline Complex call_each(Complex z) {
  const std::complex<float> narrow(z);
  return exp(z) + log(z) + log10(z) + sqrt(z) + proj(z) + sin(z) + cos(z) + tan(z) + sinh(z) +
         cosh(z) + tanh(z) + asin(z) + acos(z) + atan(z) + asinh(z) + acosh(z) + atanh(z) +
         pow(z, 2) + pow(z, 2.5) + pow(2.5, z) + pow(z, z) + pow(z, 2.5F) + pow(2, z) +
         pow(z, narrow) + std::polar(1.0, 2.0) + std::polar(1.0);
}

void use(weft::RunQueue& queue, Complex* z) {
#if defined(IN_KERNEL)
  weft::parallel_for(queue, 1, WEFT_LAMBDA(std::int64_t i) { z[i] = call_each(z[i]); });
#else
  weft::parallel_for(queue, 1, WEFT_LAMBDA(std::int64_t i) { z[i] *= z[i]; });
  z[1] = call_each(z[1]);
#endif
}
