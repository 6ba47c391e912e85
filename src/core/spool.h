#pragma once

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>
#include <string>
#include <vector>

#include "core/error.h"

namespace dusknet {

/// A list of plain values that is only appended to and read through. Past `Batch` of them it goes to a nameless
/// temporary file, so its memory stays flat.
template <class Value, size_t Batch = 1 << 15>
class Spool {
public:
    void push_back(const Value& value) {
        recent_.push_back(value);
        if (recent_.size() < Batch) return;
        if (!file_) file_.reset(std::tmpfile());
        check(file_ && std::fwrite(recent_.data(), sizeof(Value), Batch, file_.get()) == Batch);
        recent_.clear();
        ++batches_;
    }

    template <class Visit>
    void for_each(const Visit& visit) const {
        check(!file_ || std::fseek(file_.get(), 0, SEEK_SET) == 0);
        std::vector<Value> batch(batches_ > 0 ? Batch : 0);
        for (size_t index = 0; index < batches_; ++index) {
            check(std::fread(batch.data(), sizeof(Value), Batch, file_.get()) == Batch);
            for (const Value& value : batch) visit(value);
        }
        check(!file_ || std::fseek(file_.get(), 0, SEEK_END) == 0);  // stdio needs a seek between reading and writing
        for (const Value& value : recent_) visit(value);
    }

private:
    struct Closer {
        void operator()(std::FILE* file) const { std::fclose(file); }
    };

    static void check(bool succeeded) {
        if (succeeded) return;
        throw Error(std::string("cannot use a temporary file: ") + std::strerror(errno), "make room in " P_tmpdir);
    }

    std::vector<Value> recent_;
    std::unique_ptr<std::FILE, Closer> file_;
    size_t batches_ = 0;
};

}  // namespace dusknet
