#include "bench/compare/threadcomm.hpp"

namespace bench {

bool have_threadcomm() { return true; }

Threadcomm::Threadcomm(int threads) { MPIX_Threadcomm_init(MPI_COMM_SELF, threads, &comm_); }
Threadcomm::~Threadcomm() { MPIX_Threadcomm_free(&comm_); }

MPI_Comm Threadcomm::enter() const {
  MPIX_Threadcomm_start(comm_);
  return comm_;
}
void Threadcomm::leave() const { MPIX_Threadcomm_finish(comm_); }

}  // namespace bench
