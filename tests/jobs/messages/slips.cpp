// Slips that must not compile. Each stands beside the nearest call that must, so that a concept
// which is false for some unrelated reason fails too. A call takes any buffer and refuses a bad one
// in its body, so here the concepts stand for it, and tests/jobs/buffers checks the errors.

#include <array>
#include <deque>
#include <functional>
#include <list>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <weft/error.hpp>
#include <weft/team.hpp>

namespace weft::test::slips {

using Ints = std::vector<int>;
using std::declval;

template <class B>
concept Sends = detail::Input<B>;
template <class B>
concept SendsLater = detail::LastingInput<B>;
template <class B>
concept Receives = detail::Output<B>;
template <class T>
concept IsTag = requires(Comm& comm, Ints& data) { comm.send(data, 0, declval<T>()); };

// MPI's habit: send(data, count, destination).
static_assert(IsTag<Tag> && !IsTag<int>);

// A pointer, an iterator or a non-contiguous range is not a value.
static_assert(Sends<int> && Sends<const Ints&> && Sends<std::array<int, 2>> &&
              Sends<std::span<const int>> && Sends<std::string&> && Sends<std::string_view>);
static_assert(!Sends<int*> && !Sends<const int*&> && !Sends<void*> && !Sends<std::nullptr_t>);
static_assert(!Sends<Ints::iterator> && !Sends<std::list<int>::iterator>);
static_assert(!Sends<std::list<int>&> && !Sends<std::deque<int>&> && !Sends<std::vector<bool>&>);
#if !defined(__clang__) || __clang_major__ >= 16  // Older ones cannot compile libstdc++'s views.
static_assert(!Sends<std::ranges::iota_view<int, int>> &&
              !Sends<std::ranges::reverse_view<std::span<int>>>);
#endif

// Elements must mean the same in another process.
static_assert(Sends<std::vector<std::array<int, 2>>&>);
static_assert(!Sends<std::vector<int*>&> && !Sends<std::array<const char*, 2>&>);
static_assert(!Sends<std::vector<std::span<int>>&> && !Sends<std::vector<std::string_view>&>);
static_assert(!Sends<std::vector<std::array<int*, 2>>&> && !Sends<std::reference_wrapper<int>>);
static_assert(!Sends<std::vector<Ints>&> && !Sends<std::vector<std::string>&>);

// A string literal would carry its terminator.
static_assert(!Sends<decltype("text")> && !Sends<decltype(L"text")>);

// Output must be writable, and somewhere that the caller can read afterwards.
static_assert(Receives<int&> && Receives<Ints&> && Receives<std::span<int>> &&
              Receives<const std::span<int>&>);
static_assert(!Receives<const int&> && !Receives<const Ints&> && !Receives<std::span<const int>>);
static_assert(!Receives<int> && !Receives<Ints>);

// A temporary would dangle in a nonblocking call; a temporary view of lasting memory would not.
static_assert(SendsLater<const int&> && SendsLater<Ints&> && SendsLater<std::span<int>>);
static_assert(!SendsLater<int> && !SendsLater<Ints> && !SendsLater<const Ints> &&
              !SendsLater<std::array<int, 2>> && !SendsLater<const std::array<int, 2>>);

// The value form of a reduction takes no range.
static_assert(detail::Value<double>);
static_assert(!detail::Value<Ints> && !detail::Value<std::span<int>> &&
              !detail::Value<std::array<int, 2>> && !detail::Value<int*>);

// Input and output have one element type.
static_assert(detail::OutputFor<Ints&, Ints&> && !detail::OutputFor<std::vector<unsigned>&, Ints&>);

// Owners move.
template <class T>
concept MoveOnly = std::is_nothrow_move_constructible_v<T> &&
                   std::is_nothrow_move_assignable_v<T> && !std::is_copy_constructible_v<T>;
static_assert(MoveOnly<Request> && MoveOnly<Message> && MoveOnly<Comm> && MoveOnly<Team>);

// Ranks share their body, so it cannot change itself.
template <class F>
concept Runs = requires(F body) { weft::run(body); };
struct ConstBody {
  int operator()(Comm&) const;
};
struct MutableBody {
  int operator()(Comm&);
};
static_assert(Runs<ConstBody> && Runs<void (*)(Comm&)> && !Runs<MutableBody>);

static_assert(std::is_base_of_v<std::runtime_error, Error>);

}  // namespace weft::test::slips
