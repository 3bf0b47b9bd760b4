#pragma once

#include <cassert>
#include <utility>

namespace weft::detail {

/// A base that lets an object be in one `List` for each `Role`.
template <class Role = void>
struct Link {
  Link* previous = nullptr;
  Link* next = nullptr;

  [[nodiscard]] bool linked() const { return next != nullptr; }
  void unlink() {
    assert(linked());
    previous->next = next;
    next->previous = previous;
    next = nullptr;
  }
};

/// A first-in, first-out list that owns and allocates nothing.
template <class T, class Role = void>
class List {
 public:
  List() : end_{&end_, &end_} {}
  List(const List&) = delete;
  List& operator=(const List&) = delete;

  [[nodiscard]] bool empty() const { return end_.next == &end_; }
  [[nodiscard]] T& front() const { return *static_cast<T*>(end_.next); }

  /// The next item, with the first following the last.
  [[nodiscard]] T& after(const Link<Role>& item) const {
    return item.next == &end_ ? front() : *static_cast<T*>(item.next);
  }

  void push_back(T& item) { insert_before(end_, item); }
  T& pop_front() {
    assert(!empty());
    T& item = front();
    end_.next->unlink();
    return item;
  }
  /// Pops up to `limit` items, while `take(item)` is true. It must not use the list.
  template <class Take>
  int pop_while(int limit, Take take) {
    Link<Role>* link = end_.next;
    int popped = 0;
    for (; popped < limit && link != &end_ && take(*static_cast<T*>(link)); ++popped)
      link = std::exchange(link->next, nullptr);
    end_.next = link;
    link->previous = &end_;
    return popped;
  }
  /// Inserts before the first item that satisfies `is_later`, or else at the back.
  template <class Predicate>
  void insert(T& item, Predicate is_later) {
    Link<Role>* later = find(is_later);
    insert_before(later != nullptr ? *later : end_, item);
  }

  template <class Predicate>
  [[nodiscard]] T* find(Predicate wanted) const {
    for (Link<Role>* link = end_.next; link != &end_; link = link->next) {
      if (wanted(*static_cast<T*>(link))) return static_cast<T*>(link);
    }
    return nullptr;
  }
  template <class Visit>
  void for_each(Visit visit) const {
    for (Link<Role>* link = end_.next; link != &end_; link = link->next) {
      visit(*static_cast<T*>(link));
    }
  }

 private:
  static void insert_before(Link<Role>& later, Link<Role>& item) {
    assert(!item.linked());
    item.previous = later.previous;
    item.next = &later;
    later.previous->next = &item;
    later.previous = &item;
  }

  Link<Role> end_;
};

}  // namespace weft::detail
