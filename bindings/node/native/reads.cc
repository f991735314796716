// The functions that return values and keys.
#include <memory>

#include "call.h"

namespace slabcache::node {
namespace {

constexpr uint32_t kTextFlags = 16;

// Returns a value that lies in a slot of the scratch bytes: text as a string,
// and anything else as its size.
napi_value FromSlot(const Call& call, size_t slot, size_t size, uint32_t flags,
                    bool wants_text = true) {
  if (flags == kTextFlags && wants_text) {
    const napi_value text =
        MakeString(call.env, {call.instance.scratch + slot * kSlotSize, size});
    if (text != nullptr) return text;
  }
  call.instance.flags[slot] = flags;
  return Get(napi_create_uint32, call.env, size);
}

// Memory for one value of any size. A large one that is not text is read
// straight into its Buffer.
class ValueBuffer {
 public:
  explicit ValueBuffer(const Call& call, bool wants_text = true)
      : call_(call), wants_text_(wants_text) {}

  static void* Allocate(void* room, size_t size, const slabcache_item* item) {
    return static_cast<ValueBuffer*>(room)->Make(size, item->flags);
  }

  // As Call::Succeeded(), for the read that used this room.
  bool Filled(slabcache_status status) const {
    if (status == SLABCACHE_BUFFER_TOO_SMALL) throw Thrown();
    return call_.Succeeded(status);
  }

  // The item may have changed since the room was made for it.
  napi_value Take(size_t size, uint32_t flags) const {
    if (data_ == call_.instance.scratch) {
      return FromSlot(call_, 0, size, flags, wants_text_);
    }
    if (flags == kTextFlags && wants_text_) {
      const napi_value text = MakeString(call_.env, {data_, size});
      if (text != nullptr) return text;
    }
    call_.instance.flags[0] = flags;
    if (buffer_ != nullptr && size == size_) return buffer_;
    return Get(napi_create_buffer_copy, call_.env, size, data_, nullptr);
  }

 private:
  char* Make(size_t size, uint32_t flags) {
    size_ = size;
    buffer_ = nullptr;
    if (size <= kScratchSize) return data_ = call_.instance.scratch;
    if (flags == kTextFlags && wants_text_) {
      text_ = std::make_unique_for_overwrite<char[]>(size);
      return data_ = text_.get();
    }
    void* data = nullptr;
    napi_create_buffer(call_.env, size, &data, &buffer_);
    return data_ = static_cast<char*>(data);
  }

  const Call& call_;
  const bool wants_text_;
  char* data_ = nullptr;
  size_t size_ = 0;
  napi_value buffer_ = nullptr;
  std::unique_ptr<char[]> text_;
};

// Null for a miss.
napi_value Read(const Call& call, const Bytes& key, bool wants_text,
                slabcache_item& item, uint64_t offset = 0,
                size_t size = SIZE_MAX) {
  ValueBuffer room(call, wants_text);
  size_t copied = 0;
  return room.Filled(slabcache_get_into(call.cache(), key.data(), key.size(),
                                        offset, size, ValueBuffer::Allocate,
                                        &room, &copied, &item))
             ? room.Take(copied, item.flags)
             : nullptr;
}

napi_value GetValue(const Call& call) {
  const Bytes key(call.env, call.arguments[1]);
  slabcache_item item;
  const slabcache_status status =
      slabcache_get(call.cache(), key.data(), key.size(), call.instance.scratch,
                    kScratchSize, &item);
  if (status == SLABCACHE_BUFFER_TOO_SMALL) [[unlikely]] {
    return Read(call, key, /*wants_text=*/true, item);
  }
  return call.Succeeded(status) ? FromSlot(call, 0, item.size, item.flags)
                                : nullptr;
}

napi_value GetItem(const Call& call) {
  slabcache_item item;
  const napi_value value =
      Read(call, Bytes(call.env, call.arguments[1]), !call.IsTrue(2), item);
  if (value == nullptr) return nullptr;
  return call.Array({value, Number(call.env, item.flags),
                     BigInt(call.env, item.cas),
                     Number(call.env, item.ttl_ms)});
}

napi_value GetRange(const Call& call) {
  slabcache_item item;
  return Read(call, Bytes(call.env, call.arguments[1]), /*wants_text=*/false,
              item, call.Integer(2), call.Integer(3));
}

napi_value GetAndTouch(const Call& call) {
  const Bytes key(call.env, call.arguments[1]);
  ValueBuffer room(call);
  slabcache_item item;
  return room.Filled(slabcache_get_and_touch_into(
             call.cache(), key.data(), key.size(), call.Integer(2),
             ValueBuffer::Allocate, &room, &item))
             ? room.Take(item.size, item.flags)
             : nullptr;
}

napi_value GetMany(const Call& call) {
  const size_t count = call.Integer(1);
  Bytes keys[kBatchSize];
  slabcache_lookup lookups[kBatchSize];
  for (size_t i = 0; i < count; ++i) {
    keys[i].Read(call.env, call.arguments[2 + i], "a key");
    lookups[i] = {keys[i].data(), keys[i].size(),
                  call.instance.scratch + i * kSlotSize, kSlotSize};
  }
  call.Succeeded(slabcache_get_many(call.cache(), lookups, count));
  napi_value values[kBatchSize];
  for (size_t i = 0; i < count; ++i) {
    const slabcache_lookup& lookup = lookups[i];
    if (call.Succeeded(lookup.status)) {
      values[i] = FromSlot(call, i, lookup.item.size, lookup.item.flags);
    } else if (lookup.status == SLABCACHE_NOT_FOUND) {
      values[i] = Undefined(call.env);
    } else {
      values[i] = Get(napi_get_null, call.env);
    }
  }
  return call.Array(std::span(values, count));
}

napi_value FlagsOf(const Call& call) {
  const Bytes key(call.env, call.arguments[1]);
  slabcache_item item;
  const slabcache_status status =
      slabcache_get(call.cache(), key.data(), key.size(), nullptr, 0, &item);
  return status == SLABCACHE_BUFFER_TOO_SMALL || call.Succeeded(status)
             ? Number(call.env, item.flags)
             : nullptr;
}

napi_value BeginLoad(const Call& call) {
  const Bytes key(call.env, call.arguments[1]);
  const Tags tags(call, 4);
  ValueBuffer room(call);
  const slabcache_load_options options = {.size = sizeof options,
                                          .lease_ms = call.Integer(2),
                                          .stale_ms = call.Integer(3),
                                          .tags = tags.data(),
                                          .tag_count = tags.size(),
                                          .allocator = ValueBuffer::Allocate,
                                          .allocator_context = &room};
  uint64_t lease = call.Unsigned(5);
  void* value = nullptr;
  slabcache_item item;
  const slabcache_status status = slabcache_load_begin_with_options(
      call.cache(), key.data(), key.size(), &options, &value, &item, &lease);
  if (room.Filled(status)) return room.Take(item.size, item.flags);
  const bool is_own = status == SLABCACHE_LEASED;
  try {
    return call.Array({Boolean(call.env, is_own), BigInt(call.env, lease),
                       value != nullptr ? room.Take(item.size, item.flags)
                                        : Undefined(call.env)});
  } catch (...) {
    if (is_own) {
      slabcache_load_abandon(call.cache(), key.data(), key.size(), lease);
    }
    throw;
  }
}

napi_value LoadPause(const Call& call) {
  return Number(call.env,
                slabcache_load_pause_us(call.Integer(0), call.Integer(1)));
}

using Listing = std::unique_ptr<slabcache_keys_t, void (*)(slabcache_keys_t*)>;

napi_value OpenKeys(const Call& call) {
  const Bytes prefix(call.env, call.arguments[1], "a prefix");
  slabcache_keys_t* keys = nullptr;
  call.Succeeded(
      slabcache_keys_open(call.cache(), prefix.data(), prefix.size(), &keys));
  Listing listing(keys, slabcache_keys_close);
  const napi_finalize close = [](napi_env, void* keys, void*) {
    slabcache_keys_close(static_cast<slabcache_keys_t*>(keys));
  };
  const napi_value handle =
      Get(napi_create_external, call.env, keys, close, nullptr);
  static_cast<void>(listing.release());
  return handle;
}

// The key is a string if one stands for its bytes, and otherwise a Buffer.
napi_value NextKey(const Call& call) {
  slabcache_entry entry;
  if (!call.Succeeded(
          slabcache_keys_next(call.External<slabcache_keys_t>(1), &entry))) {
    return nullptr;
  }
  const std::string_view key(entry.key, entry.key_size);
  const napi_value text = MakeString(call.env, key);
  // Two surrogates that were written apart would be written as one character.
  if (text != nullptr && Bytes(call.env, text).view() == key) return text;
  return Get(napi_create_buffer_copy, call.env, key.size(), key.data(),
             nullptr);
}

constexpr napi_property_descriptor kFunctions[] = {
    Function<GetValue, 2>("get"),
    Function<GetItem, 3>("getItem"),
    Function<GetRange, 4>("getRange"),
    Function<GetAndTouch, 3>("getAndTouch"),
    Function<GetMany, 2 + kBatchSize>("getMany"),
    Function<FlagsOf, 2>("flagsOf"),
    Function<BeginLoad, 6>("beginLoad"),
    Function<LoadPause, 2>("loadPause"),
    Function<OpenKeys, 2>("openKeys"),
    Function<NextKey, 2>("nextKey"),
};

}  // namespace

std::span<const napi_property_descriptor> ReadFunctions() { return kFunctions; }

}  // namespace slabcache::node
