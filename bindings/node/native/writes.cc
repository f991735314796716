// The functions that change items.
#include "call.h"

namespace slabcache::node {
namespace {

constexpr uint32_t kIntegerFlags = 2;

napi_value Set(const Call& call) {
  const Bytes key(call.env, call.arguments[1]);
  const Bytes value(call.env, call.arguments[2], "a value");
  call.Succeeded(slabcache_set(call.cache(), key.data(), key.size(),
                               value.data(), value.size(), call.Uint32(3),
                               call.Integer(4)));
  return nullptr;
}

napi_value Store(const Call& call) {
  const Bytes key(call.env, call.arguments[1]);
  const Bytes value(call.env, call.arguments[2], "a value");
  const Tags tags(call, 5);
  const slabcache_bytes part = {value.data(), value.size()};
  const slabcache_write write = {.size = sizeof write,
                                 .parts = &part,
                                 .part_count = 1,
                                 .tags = tags.data(),
                                 .tag_count = tags.size(),
                                 .ttl_ms = call.Integer(4),
                                 .flags = call.Uint32(3),
                                 .condition = call.Uint32(6),
                                 .cas = call.Unsigned(7)};
  return Boolean(call.env, call.Succeeded(slabcache_store(
                               call.cache(), key.data(), key.size(), &write)));
}

napi_value SetMany(const Call& call) {
  const int64_t ttl_ms = call.Integer(1);
  const size_t count = call.Integer(2);
  Bytes keys[kBatchSize];
  Bytes values[kBatchSize];
  slabcache_assignment assignments[kBatchSize];
  for (size_t i = 0; i < count; ++i) {
    const size_t first = 3 + 3 * i;
    keys[i].Read(call.env, call.arguments[first], "a key");
    values[i].Read(call.env, call.arguments[first + 1], "a value");
    assignments[i] = {keys[i].data(),   keys[i].size(), values[i].data(),
                      values[i].size(), ttl_ms,         call.Uint32(first + 2)};
  }
  call.Succeeded(slabcache_set_many(call.cache(), assignments, count));
  return nullptr;
}

template <auto kExtend>
napi_value Extend(const Call& call) {
  const Bytes key(call.env, call.arguments[1]);
  const Bytes more(call.env, call.arguments[2], "a value");
  return Boolean(call.env,
                 call.Succeeded(kExtend(call.cache(), key.data(), key.size(),
                                        more.data(), more.size())));
}

template <auto kStep, auto kStepFrom>
napi_value Count(const Call& call) {
  const Bytes key(call.env, call.arguments[1]);
  const uint64_t delta = call.Unsigned(2);
  uint64_t result = 0;
  const slabcache_status status =
      call.Has(3)
          ? kStepFrom(call.cache(), key.data(), key.size(), delta,
                      call.Unsigned(3), kIntegerFlags, call.Integer(4), &result)
          : kStep(call.cache(), key.data(), key.size(), delta, &result);
  if (!call.Succeeded(status)) return nullptr;
  return result >> 53 == 0 ? Number(call.env, static_cast<int64_t>(result))
                           : BigInt(call.env, result);
}

napi_value Touch(const Call& call) {
  const Bytes key(call.env, call.arguments[1]);
  return Boolean(call.env,
                 call.Succeeded(slabcache_touch(call.cache(), key.data(),
                                                key.size(), call.Integer(2))));
}

napi_value Delete(const Call& call) {
  const Bytes key(call.env, call.arguments[1]);
  const slabcache_status status =
      call.Has(2) ? slabcache_delete_cas(call.cache(), key.data(), key.size(),
                                         call.Unsigned(2))
                  : slabcache_delete(call.cache(), key.data(), key.size());
  return Boolean(call.env, call.Succeeded(status));
}

napi_value Invalidate(const Call& call) {
  const Bytes tag(call.env, call.arguments[1], "a tag");
  call.Succeeded(slabcache_invalidate(call.cache(), tag.data(), tag.size()));
  return nullptr;
}

napi_value DeletePrefix(const Call& call) {
  const Bytes prefix(call.env, call.arguments[1], "a prefix");
  uint64_t deleted = 0;
  call.Succeeded(slabcache_delete_prefix(call.cache(), prefix.data(),
                                         prefix.size(), &deleted));
  return Number(call.env, static_cast<int64_t>(deleted));
}

napi_value Clear(const Call& call) {
  call.Succeeded(slabcache_flush_all(call.cache(), 0));
  return nullptr;
}

// A lease that cannot be ended lapses by itself, so that is no error.
napi_value AbandonLoad(const Call& call) {
  const Bytes key(call.env, call.arguments[1]);
  return Boolean(call.env,
                 slabcache_load_abandon(call.cache(), key.data(), key.size(),
                                        call.Unsigned(2)) == SLABCACHE_OK);
}

constexpr napi_property_descriptor kFunctions[] = {
    Function<Set, 5>("set"),
    Function<Store, 8>("store"),
    Function<SetMany, 3 + 3 * kBatchSize>("setMany"),
    Function<Extend<slabcache_append>, 3>("append"),
    Function<Extend<slabcache_prepend>, 3>("prepend"),
    Function<Count<slabcache_incr, slabcache_incr_from>, 5>("incr"),
    Function<Count<slabcache_decr, slabcache_decr_from>, 5>("decr"),
    Function<Touch, 3>("touch"),
    Function<Delete, 3>("delete"),
    Function<Invalidate, 2>("invalidate"),
    Function<DeletePrefix, 2>("deletePrefix"),
    Function<Clear, 1>("clear"),
    Function<AbandonLoad, 3>("abandonLoad"),
};

}  // namespace

std::span<const napi_property_descriptor> WriteFunctions() {
  return kFunctions;
}

}  // namespace slabcache::node
