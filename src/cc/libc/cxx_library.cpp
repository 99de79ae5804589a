/* The parts of libc++'s containers and algorithms that its headers leave to a library. */
#include <algorithm>
#include <memory>
#include <stdarg.h>
#include <stdio.h>
#include <string>
#include <unordered_map>

_LIBCPP_BEGIN_NAMESPACE_STD

#define INSTANTIATE(...) template __VA_ARGS__;
_LIBCPP_STRING_V1_EXTERN_TEMPLATE_LIST(INSTANTIATE, char)
template string operator+<char, char_traits<char>, allocator<char>>(const char *, const string &);

#define SORT(type)                                                                                 \
    template void __sort<__less<type> &, type *>(type *, type *, __less<type> &);                  \
    template bool __insertion_sort_incomplete<__less<type> &, type *>(type *, type *,              \
                                                                      __less<type> &)
SORT(char);
SORT(signed char);
SORT(unsigned char);
SORT(short);
SORT(unsigned short);
SORT(int);
SORT(unsigned);
SORT(long);
SORT(unsigned long);
SORT(long long);
SORT(unsigned long long);
SORT(float);
SORT(double);
SORT(long double);

template <class Number> static string formatted(const char *format, Number value) {
    string text(size_t(snprintf(nullptr, 0, format, value)), '\0');
    snprintf(text.data(), text.size() + 1, format, value);
    return text;
}

string to_string(int value) { return formatted("%d", value); }
string to_string(long value) { return formatted("%ld", value); }
string to_string(long long value) { return formatted("%lld", value); }
string to_string(unsigned value) { return formatted("%u", value); }
string to_string(unsigned long value) { return formatted("%lu", value); }
string to_string(unsigned long long value) { return formatted("%llu", value); }
string to_string(float value) { return formatted("%f", double(value)); }
string to_string(double value) { return formatted("%f", value); }

static bool is_prime(size_t number) {
    for (size_t factor = 2; factor * factor <= number; factor++)
        if (number % factor == 0)
            return false;
    return number != 1;
}

/* The size of a hash table. */
size_t __next_prime(size_t least) {
    while (!is_prime(least))
        least++;
    return least;
}

__shared_count::~__shared_count() = default;
__shared_weak_count::~__shared_weak_count() = default;
const void *__shared_weak_count::__get_deleter(const type_info &) const noexcept { return nullptr; }

void __shared_weak_count::__release_weak() noexcept {
    if (__shared_weak_owners_-- == 0)
        __on_zero_shared_weak();
}

__shared_weak_count *__shared_weak_count::lock() noexcept {
    if (!use_count())
        return nullptr;
    __add_shared();
    return this;
}

void __libcpp_verbose_abort(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    abort();
}

_LIBCPP_END_NAMESPACE_STD
