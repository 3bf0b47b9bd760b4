#include "bench/compare/threadcomm.hpp"

namespace bench {

bool have_threadcomm() { return false; }

Threadcomm::Threadcomm(int /*threads*/) {}
Threadcomm::~Threadcomm() = default;

MPI_Comm Threadcomm::enter() const { return comm_; }
void Threadcomm::leave() const {}

}  // namespace bench
