// OpenTelemetry's active context, kept in a ContextLocal in the place of its own thread-local.
//
// A decorator that attached the submitter's context to each task would serve plain tasks, but a
// Scope that lasts across a co_await would stay behind on the thread where it began.
#pragma once

#include <crewpool/task/context.hpp>

#include <opentelemetry/context/runtime_context.h>

#include <atomic>
#include <memory>
#include <utility>

namespace crewpool::detail {

class OtelStorage final : public opentelemetry::context::RuntimeContextStorage {
  using OtelContext = opentelemetry::context::Context;
  using Token = opentelemetry::context::Token;

 public:
  OtelContext GetCurrent() noexcept override {
    const Active* active = local().get();
    return active != nullptr ? active->context : OtelContext();
  }

  opentelemetry::nostd::unique_ptr<Token> Attach(const OtelContext& context) noexcept override {
    // NOLINTNEXTLINE(bugprone-unhandled-exception-at-new): the interface has no way to fail
    return opentelemetry::nostd::unique_ptr<Token>(new OwningToken(context));
  }

  // ~Token calls this too, by when its OwningToken has detached and is gone.
  bool Detach(Token& token) noexcept override {
    const auto* own = dynamic_cast<const OwningToken*>(&token);
    return own != nullptr && own->detach();
  }

 private:
  struct Attachment;

  // What a task inherits. It may outlive the attachment, which only the token owns.
  struct Active {
    OtelContext context;
    std::weak_ptr<Attachment> attachment;
  };
  using Scope = ContextLocal<Active>::Scope;

  struct Attachment {
    // Acquire and release: pairs with a call for another token, if one has moved to another task.
    void end() noexcept { delete scope.exchange(nullptr, std::memory_order_acq_rel); }

    const std::weak_ptr<Attachment> outer = innermost();
    std::atomic<Scope*> scope = nullptr;
  };

  class OwningToken final : public Token {
   public:
    explicit OwningToken(const OtelContext& context) : Token(context) {
      // Release: pairs with Attachment::end().
      attachment_->scope.store(new Scope(local().set({context, attachment_})),
                               std::memory_order_release);
    }
    ~OwningToken() override { detach(); }

    // As in OpenTelemetry's own storage, what was attached after this token is detached with it.
    bool detach() const noexcept {
      auto each = innermost();
      while (each && each != attachment_) each = each->outer.lock();
      const bool is_active = each != nullptr;
      if (is_active) {
        for (each = innermost(); each && each != attachment_; each = each->outer.lock()) {
          each->end();
        }
      }
      attachment_->end();
      return is_active;
    }

   private:
    const std::shared_ptr<Attachment> attachment_ = std::make_shared<Attachment>();
  };

  static ContextLocal<Active>& local() noexcept {
    static ContextLocal<Active> active;
    return active;
  }

  static std::shared_ptr<Attachment> innermost() noexcept {
    const Active* active = local().get();
    return active != nullptr ? active->attachment.lock() : nullptr;
  }
};

}  // namespace crewpool::detail
