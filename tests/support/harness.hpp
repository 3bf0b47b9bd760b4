#pragma once

#include <functional>
#include <string>

#include <weft/comm.hpp>
#include <weft/error.hpp>
#include <weft/team.hpp>

#include "tests/support/catch.hpp"
#include "tests/support/expect.hpp"
#include "tests/support/payload.hpp"
#include "tests/support/random.hpp"

namespace weft::test {

using Body = std::function<void(Comm&)>;

/// Runs `body` in every rank of one or more jobs, and fails the test case if any rank recorded a
/// failure. The program that a suite is linked into decides what the jobs are: a list of shapes on
/// the test transport, or the one that mpirun started.
void at_every_shape(const Body& body, const std::string& backend = "host");

/// Takes a rank and its peer.
using PairRole = std::function<void(int peer)>;

/// Runs the two roles for a few pairs of distinct ranks, one pair after another. The pairs include
/// one within a process and one between processes, wherever the shape has them.
void in_pairs(const Comm& world, const PairRole& sender, const PairRole& receiver);

inline int right_of(const Comm& comm) { return (comm.rank() + 1) % comm.size(); }
inline int left_of(const Comm& comm) { return (comm.rank() + comm.size() - 1) % comm.size(); }
inline bool is_last(const Comm& comm) { return comm.rank() == comm.size() - 1; }
/// How an error names the rank that made the call.
inline std::string rank_name(const Comm& comm) { return "rank " + std::to_string(comm.rank()); }

/// An empty message that orders two ranks. It has a tag that no test uses for anything else.
void notify(const Comm& comm, int peer);
void await_notice(const Comm& comm, int peer);

/// Checks that a request stays incomplete while the rank makes progress for a while.
void expect_pending(Request& request, CallSite site = CallSite::here());

/// Fails the current test case with what the ranks found. Called on the main thread.
void report(const std::string& failures, const std::string& job);

}  // namespace weft::test
