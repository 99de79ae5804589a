#pragma once

#include <poplar/ArrayRef.hpp>

#include <functional>
#include <memory>

namespace poplar {

class HostCallback {
  public:
    virtual ~HostCallback() = default;
    virtual void operator()(ArrayRef<const void *> inputs, ArrayRef<void *> outputs) = 0;
};

// Owns a HostCallback, or anything that can be called like one.
class HostCallbackHandle {
    using Inputs = ArrayRef<const void *>;
    using Outputs = ArrayRef<void *>;

  public:
    HostCallbackHandle() = default;
    template <class Callback> HostCallbackHandle(std::unique_ptr<Callback> given) {
        std::shared_ptr<Callback> kept(std::move(given));
        function = [kept](Inputs inputs, Outputs outputs) { (*kept)(inputs, outputs); };
    }
    template <class Callable, class = decltype(std::declval<Callable &>()(Inputs(), Outputs()))>
    HostCallbackHandle(Callable callable)
        : HostCallbackHandle(std::unique_ptr<Callable>(new Callable(std::move(callable)))) {}

    explicit operator bool() const { return static_cast<bool>(function); }
    void call(Inputs inputs, Outputs outputs) const { function(inputs, outputs); }

  private:
    std::function<void(Inputs, Outputs)> function;
};

} // namespace poplar
