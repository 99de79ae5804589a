// The host's end of a stream, as code. All calls come on the thread that runs the program.
#pragma once

#include <functional>
#include <memory>
#include <type_traits>

namespace poplar {

class StreamCallback {
  public:
    enum class Result { Success, NotAvailable };

    virtual ~StreamCallback() = default;
    // Success takes the place of the next fetch.
    virtual Result prefetch(void *) { return Result::NotAvailable; }
    // Fills, or reads, the data of one copy.
    virtual void fetch(void *data) = 0;
    virtual void complete() {}
    virtual void invalidatePrefetched() {}
};

class LegacyStreamCallback : public StreamCallback {};

// Owns a StreamCallback, or a function that stands for its fetch.
class StreamCallbackHandle {
    struct Caller : StreamCallback {
        explicit Caller(std::function<void(void *)> given) : function(std::move(given)) {}
        void fetch(void *data) override { function(data); }
        std::function<void(void *)> function;
    };

  public:
    template <class Callback, class = typename std::enable_if<
                                  std::is_base_of<StreamCallback, Callback>::value>::type>
    StreamCallbackHandle(std::unique_ptr<Callback> given) : callback(std::move(given)) {}
    template <class Callable, class = decltype(std::declval<Callable &>()(std::declval<void *>()))>
    StreamCallbackHandle(Callable callable) {
        auto kept = std::make_shared<Callable>(std::move(callable));
        callback.reset(new Caller([kept](void *data) { (*kept)(data); }));
    }

    operator std::unique_ptr<StreamCallback>() && { return std::move(callback); }

  private:
    std::unique_ptr<StreamCallback> callback;
};

} // namespace poplar
