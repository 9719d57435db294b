#pragma once

namespace crewpool::detail {

// A node of a circular doubly linked list, or the list's own anchor. Alone, it points at itself.
class Link {
 public:
  Link() = default;
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;

  bool alone() const noexcept { return next_ == this; }
  Link* next() const noexcept { return next_; }
  Link* previous() const noexcept { return previous_; }

  void push_back(Link& node) noexcept {
    node.previous_ = previous_;
    node.next_ = this;
    previous_->next_ = &node;
    previous_ = &node;
  }

  // Takes all the nodes of another list.
  void splice_back(Link& other) noexcept {
    if (other.alone()) return;
    other.next_->previous_ = previous_;
    other.previous_->next_ = this;
    previous_->next_ = other.next_;
    previous_ = other.previous_;
    other.previous_ = other.next_ = &other;
  }

  void unlink() noexcept {
    previous_->next_ = next_;
    next_->previous_ = previous_;
    previous_ = next_ = this;
  }

 private:
  Link* previous_ = this;
  Link* next_ = this;
};

}  // namespace crewpool::detail
