#include "text.h"

#include <bit>
#include <cstring>
#include <string>

namespace slabcache::node {
namespace {

constexpr char32_t kFirstPair = 0x10000;

bool IsLead(char32_t unit) { return (unit & 0xfc00) == 0xd800; }
bool IsTrail(char32_t unit) { return (unit & 0xfc00) == 0xdc00; }

// Returns the end of what it wrote.
char* Encode(std::u16string_view units, char* out) {
  for (size_t i = 0; i < units.size(); ++i) {
    char32_t point = units[i];
    if (point < 0x80) {
      *out++ = static_cast<char>(point);
      continue;
    }
    if (IsLead(point) && i + 1 < units.size() && IsTrail(units[i + 1])) {
      point = kFirstPair + ((point & 0x3ff) << 10 | (units[++i] & 0x3ff));
    }
    int rest = point < 0x800 ? 1 : point < kFirstPair ? 2 : 3;
    *out++ = static_cast<char>(0xff80 >> rest | point >> 6 * rest);
    while (rest-- > 0) {
      *out++ = static_cast<char>(0x80 | (point >> 6 * rest & 0x3f));
    }
  }
  return out;
}

// Returns the end of what it wrote, or null if the bytes are malformed.
char16_t* Decode(std::string_view bytes, char16_t* out) {
  constexpr char32_t kLeastOfSize[] = {0, 0, 0x80, 0x800, kFirstPair};
  for (size_t i = 0; i < bytes.size();) {
    const auto first = static_cast<uint8_t>(bytes[i++]);
    if (first < 0x80) {
      *out++ = first;
      continue;
    }
    const size_t size = std::countl_one(first);
    if (size < 2 || size > 4 || size - 1 > bytes.size() - i) return nullptr;
    char32_t point = first & 0x7f >> size;
    for (const size_t end = i + size - 1; i < end; ++i) {
      if ((bytes[i] & 0xc0) != 0x80) return nullptr;
      point = point << 6 | (bytes[i] & 0x3f);
    }
    if (point < kLeastOfSize[size] || point > 0x10ffff) return nullptr;
    if (point >= kFirstPair) {
      *out++ = 0xd800 | (point - kFirstPair) >> 10;
      point = 0xdc00 | (point & 0x3ff);
    }
    *out++ = point;
  }
  return out;
}

bool IsAscii(std::string_view bytes) {
  uint64_t bits = 0;
  if (bytes.size() < sizeof bits) {
    for (const char byte : bytes) bits |= static_cast<uint8_t>(byte);
  } else {
    std::memcpy(&bits, &bytes[bytes.size() - sizeof bits], sizeof bits);
    for (size_t i = 0; i < bytes.size() / sizeof bits; ++i) {
      uint64_t word;
      std::memcpy(&word, &bytes[i * sizeof word], sizeof word);
      bits |= word;
    }
  }
  return (bits & 0x8080808080808080) == 0;
}

}  // namespace

void Bytes::Read(napi_env env, napi_value value, const char* noun) {
  // V8 gives a short string sooner as UTF-16 than as UTF-8.
  char16_t units[kShortLength];
  size_t length = 0;
  if (napi_get_value_string_utf16(env, value, units, kShortLength, &length) !=
      napi_ok) {
    return ReadArray(env, value, noun);
  }
  if (length == kShortLength - 1) return ReadLongString(env, value);
  char16_t bits = 0;
  for (size_t i = 0; i < length; ++i) {
    bits |= units[i];
    short_[i] = static_cast<char>(units[i]);
  }
  view_ = {short_,
           bits < 0x80 ? short_ + length : Encode({units, length}, short_)};
}

void Bytes::ReadLongString(napi_env env, napi_value value) {
  const auto length =
      Get<size_t>(napi_get_value_string_utf16, env, value, nullptr, 0);
  const size_t capacity = length * kMostBytesPerUnit + 1;
  long_ = std::make_unique_for_overwrite<char[]>(capacity);
  view_ = {long_.get(), Get<size_t>(napi_get_value_string_utf8, env, value,
                                    long_.get(), capacity)};
  if (size() == length || view_.find("\uFFFD") == view_.npos) return;
  const auto units = std::make_unique_for_overwrite<char16_t[]>(length + 1);
  Get<size_t>(napi_get_value_string_utf16, env, value, units.get(), length + 1);
  view_ = {long_.get(), Encode({units.get(), length}, long_.get())};
}

void Bytes::ReadArray(napi_env env, napi_value value, const char* noun) {
  napi_typedarray_type type = napi_int8_array;
  size_t size = 0;
  void* data = nullptr;
  napi_get_typedarray_info(env, value, &type, &size, &data, nullptr, nullptr);
  if (type != napi_uint8_array) {
    const auto message = std::string(noun) + " must be a string or Uint8Array";
    napi_throw_type_error(env, nullptr, message.c_str());
    throw Thrown();
  }
  view_ = {static_cast<const char*>(data), size};
}

napi_value MakeString(napi_env env, std::string_view bytes) {
  if (IsAscii(bytes)) {
    return Get(napi_create_string_latin1, env, bytes.data(), bytes.size());
  }
  const auto units = std::make_unique_for_overwrite<char16_t[]>(bytes.size());
  const char16_t* const end = Decode(bytes, units.get());
  if (end == nullptr) return nullptr;
  return Get(napi_create_string_utf16, env, units.get(), end - units.get());
}

}  // namespace slabcache::node
