// Each command checks its words in the order that memcached 1.6 does, since the
// order decides which error a line with several faults gets.
#include "tools/shell/session.h"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "tools/common/escape.h"
#include "tools/shell/syntax.h"

namespace slabcache::tools::shell {
namespace {

using std::string_view_literals::operator""sv;

constexpr std::string_view kBadFormat = "CLIENT_ERROR bad command line format";
constexpr std::string_view kBadExpiry = "CLIENT_ERROR invalid exptime argument";
constexpr std::string_view kTooLarge =
    "SERVER_ERROR object too large for cache";

constexpr size_t kAny = std::numeric_limits<size_t>::max();
constexpr int32_t kLargestData = std::numeric_limits<int32_t>::max() - 2;
constexpr uint64_t kMemcachedClasses = 63;
// Few enough that a driver which ignores standard error never fills its pipe.
constexpr int kMostExplanations = 10;

bool IsKey(std::string_view word) {
  return word.size() <= SLABCACHE_MAX_MEMCACHED_KEY_SIZE;
}

class Session {
 public:
  Session(Cache& cache, LineReader& input, Output& output, Explain explain)
      : cache_(cache),
        input_(input),
        output_(output),
        explain_(explain),
        interactive_(input.is_terminal() && output.is_terminal()),
        largest_value_(cache.GetSettings()->max_value_size) {}

  absl::Status Run();

 private:
  enum class Verb { kSet, kAdd, kReplace, kAppend, kPrepend, kCas };
  struct Command {
    std::string_view name;
    void (Session::*run)();
    size_t least_words;  // Both count the name.
    size_t most_words;
    std::string_view arguments;
  };
  static const Command kCommands[];

  void Execute();
  template <bool kWithCas>
  void Get() {
    Retrieve(std::span(words_).subspan(1), std::nullopt, kWithCas);
  }
  template <bool kWithCas>
  void GetAndTouch() {
    const std::optional<Duration> ttl = ParseExpiry(words_[1]);
    if (!ttl) return Reply(kBadExpiry);
    Retrieve(std::span(words_).subspan(2), ttl, kWithCas);
  }
  template <Verb kVerb>
  void Store() {
    Store(kVerb);
  }
  template <bool kUp>
  void Count();
  void Delete();
  void Touch();
  void FlushAll();
  void Stats();
  void Verbosity();
  void Version() { output_.Print("VERSION ", slabcache_version(), "\r\n"); }
  void Quit() { quit_ = true; }
  void Help();

  void Retrieve(std::span<const std::string_view> keys,
                std::optional<Duration> ttl, bool with_cas);
  void Store(Verb verb);
  Status Write(Verb verb, std::string_view value, Attributes attributes,
               uint64_t cas);
  void CacheDump();
  void ShowItem(const slabcache_entry& entry);

  void AllowNoReply() { silent_ = words_.back() == "noreply"; }
  void Reply(std::string_view line) {
    if (!silent_) output_.Print(line, "\r\n");
  }
  void Reply(const Status& status, std::string_view success);
  void Refuse(std::string_view reply, std::string_view reason);

  Cache& cache_;
  LineReader& input_;
  Output& output_;
  const Explain explain_;
  const bool interactive_;
  const size_t largest_value_;
  std::vector<std::string_view> words_;  // Reading data invalidates them.
  bool silent_ = false;
  bool quit_ = false;
  int explanations_ = 0;
  std::string key_;
  std::string value_;  // Scratch space, which only grows.
};

constexpr std::string_view kStoreArguments = "KEY FLAGS EXPIRY BYTES [noreply]";
constexpr Session::Command Session::kCommands[] = {
    {"get", &Session::Get<false>, 2, kAny, "KEY..."},
    {"gets", &Session::Get<true>, 2, kAny, "KEY..."},
    {"set", &Session::Store<Verb::kSet>, 5, 6, kStoreArguments},
    {"add", &Session::Store<Verb::kAdd>, 5, 6, kStoreArguments},
    {"replace", &Session::Store<Verb::kReplace>, 5, 6, kStoreArguments},
    {"append", &Session::Store<Verb::kAppend>, 5, 6, kStoreArguments},
    {"prepend", &Session::Store<Verb::kPrepend>, 5, 6, kStoreArguments},
    {"cas", &Session::Store<Verb::kCas>, 6, 7,
     "KEY FLAGS EXPIRY BYTES TOKEN [noreply]"},
    {"incr", &Session::Count<true>, 3, 4, "KEY DELTA [noreply]"},
    {"decr", &Session::Count<false>, 3, 4, "KEY DELTA [noreply]"},
    {"delete", &Session::Delete, 2, 4, "KEY [noreply]"},
    {"touch", &Session::Touch, 3, 4, "KEY EXPIRY [noreply]"},
    {"gat", &Session::GetAndTouch<false>, 2, kAny, "EXPIRY KEY..."},
    {"gats", &Session::GetAndTouch<true>, 2, kAny, "EXPIRY KEY..."},
    {"flush_all", &Session::FlushAll, 1, 3, "[DELAY] [noreply]"},
    {"stats", &Session::Stats, 1, kAny,
     "[items | slabs | sizes | settings | reset | cachedump CLASS LIMIT]"},
    {"verbosity", &Session::Verbosity, 2, 3, "LEVEL [noreply]"},
    {"version", &Session::Version, 1, kAny, ""},
    {"quit", &Session::Quit, 1, kAny, ""},
};

absl::Status Session::Run() {
  if (interactive_) output_.Write("Type help for the commands.\r\n");
  while (!quit_ && output_.ok()) {
    if (interactive_) output_.Write("slabcache> ");
    const std::optional<std::string_view> line = input_.Next();
    if (!line) break;
    SplitWords(*line, words_);
    Execute();
  }
  if (interactive_ && !quit_) output_.Write("\r\n");
  return input_.status();
}

void Session::Execute() {
  silent_ = false;
  if (words_.empty()) {
    if (!interactive_) Refuse("ERROR", "a blank line is not a command");
    return;
  }
  if (interactive_ && words_[0] == "help") return Help();
  const Command* command =
      std::ranges::find(kCommands, words_[0], &Command::name);
  if (command == std::end(kCommands)) {
    constexpr size_t kLongestQuote = 40;
    return Refuse("ERROR",
                  absl::StrCat("unknown command '",
                               words_[0].substr(0, kLongestQuote), "'"));
  }
  if (words_.size() < command->least_words ||
      words_.size() > command->most_words) {
    return Refuse("ERROR", absl::StrCat("expected ", command->name, " ",
                                        command->arguments));
  }
  (this->*command->run)();
}

void Session::Retrieve(std::span<const std::string_view> keys,
                       std::optional<Duration> ttl, bool with_cas) {
  if (!std::ranges::all_of(keys, IsKey)) return Reply(kBadFormat);
  for (const std::string_view key : keys) {
    slabcache_item item;
    auto read = [&] {
      return ttl ? slabcache_get_and_touch(cache_.handle(), key.data(),
                                           key.size(), ttl->count(),
                                           value_.data(), value_.size(), &item)
                 : slabcache_get(cache_.handle(), key.data(), key.size(),
                                 value_.data(), value_.size(), &item);
    };
    slabcache_status code;
    while ((code = read()) == SLABCACHE_BUFFER_TOO_SMALL) {
      value_.resize(item.size);
    }
    if (code == SLABCACHE_NOT_FOUND) continue;
    if (code != SLABCACHE_OK) return Reply(Status(code), "");
    output_.Write("VALUE ");
    output_.WriteUserBytes(key);
    output_.Print(" ", item.flags, " ", item.size);
    if (with_cas) output_.Print(" ", item.cas);
    output_.Write("\r\n");
    output_.WriteUserBytes({value_.data(), item.size});
    output_.Write("\r\n");
  }
  Reply("END");
}

void Session::Store(Verb verb) {
  AllowNoReply();
  const std::optional<uint64_t> flags = ParseUnsigned(words_[2]);
  const std::optional<Duration> ttl = ParseExpiry(words_[3]);
  // Like the flags, the size is cut to 32 bits.
  const auto size = static_cast<int32_t>(ParseSigned(words_[4]).value_or(-1));
  const std::optional<uint64_t> cas =
      verb == Verb::kCas ? ParseUnsigned(words_[5]) : 0;
  if (!IsKey(words_[1]) || !flags || !ttl || !cas || size < 0 ||
      size > kLargestData) {
    return Reply(kBadFormat);
  }
  key_ = words_[1];
  const Attributes attributes = {*ttl, static_cast<uint32_t>(*flags)};

  // One byte past the limit is enough for the cache to refuse the write, count
  // it, and drop the old value if that is its rule.
  const bool too_large = std::cmp_greater(size, largest_value_);
  const size_t kept = too_large ? largest_value_ + 1 : size;
  if (value_.size() < kept) value_.resize(kept);
  const std::string_view value(value_.data(), kept);
  if (too_large) {
    Write(verb, value, attributes, *cas);
    Reply(kTooLarge);
    if (ReadData(input_, size, value_)) ReadDataEnd(input_, "");
    return;
  }

  if (!ReadData(input_, size, value_)) return;
  if (!ReadDataEnd(input_, value)) {
    return Refuse("CLIENT_ERROR bad data chunk",
                  absl::StrCat("the data is not ", size, " bytes long"));
  }
  const Status status = Write(verb, value, attributes, *cas);
  // Only the joined value of an append or prepend can still be too large.
  if (status == SLABCACHE_TOO_LARGE) return Reply("NOT_STORED");
  Reply(status, "STORED");
}

Status Session::Write(Verb verb, std::string_view value, Attributes attributes,
                      uint64_t cas) {
  switch (verb) {
    case Verb::kAdd:
      return cache_.Add(key_, value, attributes);
    case Verb::kReplace:
      return cache_.Replace(key_, value, attributes);
    case Verb::kAppend:
      return cache_.Append(key_, value);
    case Verb::kPrepend:
      return cache_.Prepend(key_, value);
    case Verb::kCas:
      return cache_.CompareAndSwap(key_, value, cas, attributes);
    case Verb::kSet:
      break;
  }
  return cache_.Set(key_, value, attributes);
}

template <bool kUp>
void Session::Count() {
  AllowNoReply();
  if (!IsKey(words_[1])) return Reply(kBadFormat);
  const std::optional<uint64_t> delta = ParseUnsigned(words_[2]);
  if (!delta) return Reply("CLIENT_ERROR invalid numeric delta argument");
  const Result<uint64_t> count = kUp ? cache_.Increment(words_[1], *delta)
                                     : cache_.Decrement(words_[1], *delta);
  if (count) return Reply(absl::StrCat(*count));
  if (count.status() == SLABCACHE_NO_MEMORY) {
    return Reply("SERVER_ERROR out of memory");
  }
  Reply(count.status(), "");
}

void Session::Delete() {
  if (words_.size() > 2) {
    AllowNoReply();
    // Old clients send a time of 0.
    const size_t known = (words_[2] == "0" ? 3 : 2) + (silent_ ? 1 : 0);
    if (words_.size() != known) {
      return Reply(
          absl::StrCat(kBadFormat, ".  Usage: delete <key> [noreply]"));
    }
  }
  if (!IsKey(words_[1])) return Reply(kBadFormat);
  Reply(cache_.Delete(words_[1]), "DELETED");
}

void Session::Touch() {
  AllowNoReply();
  if (!IsKey(words_[1])) return Reply(kBadFormat);
  const std::optional<Duration> ttl = ParseExpiry(words_[2]);
  if (!ttl) return Reply(kBadExpiry);
  Reply(cache_.Touch(words_[1], *ttl), "TOUCHED");
}

void Session::FlushAll() {
  AllowNoReply();
  const bool has_delay = words_.size() > (silent_ ? 2 : 1);
  const std::optional<Duration> delay =
      has_delay ? ParseExpiry(words_[1]) : Duration();
  if (!delay) return Reply(kBadExpiry);
  Reply(cache_.FlushAll(*delay), "OK");
}

void Session::Stats() {
  const std::string group(words_.size() > 1 ? words_[1] : "");
  if (group == "reset") return Reply(cache_.ResetStats(), "RESET");
  if (group == "cachedump") return CacheDump();
  const Result<std::vector<Statistic>> statistics = cache_.Stats(group);
  if (statistics.status() == SLABCACHE_INVALID_ARGUMENT) {
    return Refuse("ERROR", "there are no such statistics");
  }
  if (statistics) {
    for (const auto& [name, value] : *statistics) {
      output_.Print("STAT ", name, " ", value, "\r\n");
    }
  }
  Reply(statistics.status(), "END");
}

void Session::CacheDump() {
  if (words_.size() < 4) return Reply("CLIENT_ERROR bad command line");
  const std::optional<uint64_t> slab_class = ParseUnsigned(words_[2]);
  const std::optional<uint64_t> limit = ParseUnsigned(words_[3]);
  if (!slab_class || !limit) return Reply(kBadFormat);

  // Not ForEachKey(), which cannot stop at the limit.
  slabcache_keys_t* keys = nullptr;
  slabcache_status code = slabcache_keys_open(cache_.handle(), "", 0, &keys);
  const std::unique_ptr<slabcache_keys_t, void (*)(slabcache_keys_t*)> owner(
      keys, slabcache_keys_close);
  uint64_t listed = 0;
  while (code == SLABCACHE_OK && (*limit == 0 || listed < *limit)) {
    slabcache_entry entry;
    code = slabcache_keys_next(keys, &entry);
    if (code != SLABCACHE_OK || entry.slab_class != *slab_class) continue;
    ShowItem(entry);
    ++listed;
  }
  // There may be more classes here, so their number is illegal only if unused.
  if (listed == 0 && *slab_class > kMemcachedClasses) {
    return Reply("CLIENT_ERROR Illegal slab id");
  }
  Reply(code == SLABCACHE_NOT_FOUND ? Status() : Status(code), "END");
}

void Session::ShowItem(const slabcache_entry& entry) {
  const std::string_view key(entry.key, entry.key_size);
  output_.Write("ITEM ");
  // The library allows keys that would break a reply's words or lines.
  if (key.find_first_of(" \r\n\0"sv) == std::string_view::npos) {
    output_.WriteUserBytes(key);
  } else {
    output_.Write(
        absl::StrReplaceAll(EscapeForTerminal(key), {{" ", "\\x20"}}));
  }
  output_.Print(" [", entry.item.size, " b; ",
                ToUnixTime(Duration(entry.item.ttl_ms)), " s]\r\n");
}

// There is no log to make louder, but clients send this.
void Session::Verbosity() {
  AllowNoReply();
  Reply(ParseUnsigned(words_[1]) ? "OK" : kBadFormat);
}

void Session::Help() {
  for (const Command& command : kCommands) {
    output_.Print("  ", command.name, " ", command.arguments, "\r\n");
  }
  output_.Write(
      "After a command with BYTES, type that many bytes on the next line.\r\n"
      "EXPIRY is in seconds: 0 is never, and over 30 days is a Unix time.\r\n");
}

void Session::Reply(const Status& status, std::string_view success) {
  switch (status.code()) {
    case SLABCACHE_OK:
      return Reply(success);
    case SLABCACHE_NOT_FOUND:
      return Reply("NOT_FOUND");
    case SLABCACHE_NOT_STORED:
      return Reply("NOT_STORED");
    case SLABCACHE_EXISTS:
      return Reply("EXISTS");
    case SLABCACHE_NO_MEMORY:
      return Reply("SERVER_ERROR out of memory storing object");
    case SLABCACHE_NOT_A_NUMBER:
      return Reply(
          "CLIENT_ERROR cannot increment or decrement non-numeric value");
    default:
      return Reply("SERVER_ERROR " + EscapeForTerminal(status.message()));
  }
}

void Session::Refuse(std::string_view reply, std::string_view reason) {
  Reply(reply);
  if (!interactive_ && explanations_ == kMostExplanations) return;
  ++explanations_;
  if (!output_.Flush().ok()) return;
  explain_(interactive_ ? reason : std::string(input_.Error(reason).message()));
}

}  // namespace

absl::Status RunSession(Cache& cache, LineReader& input, Output& output,
                        Explain explain) {
  input.BeforeWaiting([&input, &output] {
    if (absl::Status status = output.Flush(); !status.ok()) input.Stop(status);
  });
  return Session(cache, input, output, explain).Run();
}

}  // namespace slabcache::tools::shell
