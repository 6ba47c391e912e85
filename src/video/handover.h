#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <utility>

namespace dusknet::video {

/// A short queue from one thread to another. Either may close it.
template <class Item>
class Handover {
public:
    explicit Handover(size_t capacity) : capacity_(capacity) {}

    /// Waits for room. Returns false if it is closed.
    bool push(Item item) {
        std::unique_lock lock(mutex_);
        changed_.wait(lock, [&] { return closed_ || items_.size() < capacity_; });
        if (!closed_) items_.push_back(std::move(item));
        changed_.notify_all();
        return !closed_;
    }

    /// Nothing once it is closed and empty.
    std::optional<Item> pop() {
        std::unique_lock lock(mutex_);
        changed_.wait(lock, [&] { return closed_ || !items_.empty(); });
        return take_first();
    }

    /// Nothing if it is empty.
    std::optional<Item> pop_at_once() {
        const std::scoped_lock lock(mutex_);
        return take_first();
    }

    void close() {
        const std::scoped_lock lock(mutex_);
        closed_ = true;
        changed_.notify_all();
    }

    bool is_closed() {
        const std::scoped_lock lock(mutex_);
        return closed_;
    }

    /// Closes it at the end of a scope, however that is left, so that the other thread never waits for ever.
    class Closer {
    public:
        explicit Closer(Handover& handover) : handover_(handover) {}
        ~Closer() { handover_.close(); }
        Closer(const Closer&) = delete;
        Closer& operator=(const Closer&) = delete;

    private:
        Handover& handover_;
    };

private:
    std::optional<Item> take_first() {
        if (items_.empty()) return std::nullopt;
        std::optional<Item> item = std::move(items_.front());
        items_.pop_front();
        changed_.notify_all();
        return item;
    }

    size_t capacity_;
    bool closed_ = false;
    std::deque<Item> items_;
    std::mutex mutex_;
    std::condition_variable changed_;
};

}  // namespace dusknet::video
