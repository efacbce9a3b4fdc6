#include <utility>

#include "actors/connectors/file/source_settings.hpp"
#include "actors/connectors/formats/record_reader.hpp"
#include "actors/connectors/saved_bytes.hpp"

namespace meander {
namespace {

struct standard_input_position {
  static constexpr std::uint64_t version = 1;

  std::uint64_t last_place = 0;

  void serialize(auto& archive) { archive(last_place); }
};

/// A restarted job gets a new stream, with its own header. Only the count of places goes on.
class standard_input_reading final : public source_operation {
 public:
  standard_input_reading(source_settings settings, byte_input bytes)
      : settings_(std::move(settings)), input_(std::move(bytes), settings_.hints.encoding) {}

  void restore(std::string_view position) override {
    first_state_.last_place = from_saved_bytes<standard_input_position>(position).last_place;
  }

  void read(std::size_t limit, source_output& out) override {
    if (!reader_) {
      if (!gather_sample()) return;
      first_state_.layout = study(take_sample(input_), settings_);
      if (!settings_.hints.time_field.empty()) settle_date_order();
      reader_.emplace(std::move(input_), first_state_, settings_.hints, settings_.time);
    }
    reader_->read(limit, out);
  }

  std::string position() const override {
    return to_saved_bytes(standard_input_position{(reader_ ? reader_->state() : first_state_).last_place});
  }

 private:
  /// A stream cannot be read twice, so only the dates in the sample can speak for those before them.
  void settle_date_order() {
    const time_reader& time = settings_.time.value();
    const time_reader trial = time.for_trial();
    const input_sample sample = take_sample(input_);
    text_input copy(byte_input(sample.text, sample.complete),
                    sample.decoder != nullptr ? settings_.hints.encoding : "");
    take_sample(copy);
    record_reader scout(std::move(copy), first_state_, settings_.hints, trial);
    do {
      source_output passed;
      scout.read(1024, passed);
    } while (trial.history()->order == date_order::unknown && !scout.has_caught_up());
    time.history()->order = trial.history()->order;
  }

  /// True once the sample is full, or shows the layout and the writer has paused or had its time.
  bool gather_sample() {
    constexpr std::chrono::milliseconds pause{50};
    constexpr std::chrono::milliseconds longest_wait{200};
    const auto deadline = std::chrono::steady_clock::now() + longest_wait;
    while (input_.ahead().size() <= sample_bytes && std::chrono::steady_clock::now() < deadline &&
           input_.more(pause)) {
    }
    return shows_layout({input_.ahead(), input_.complete()}, settings_.hints);
  }

  source_settings settings_;
  text_input input_;  ///< Passes to the reader.
  reading_state first_state_;
  std::optional<record_reader> reader_;
};

}  // namespace

std::unique_ptr<source_operation> read_standard_input(source_settings settings, const task_context& context) {
  return std::make_unique<standard_input_reading>(std::move(settings), byte_input(*context.files));
}

std::unique_ptr<source_operation> peek_at_standard_input(source_settings settings,
                                                         const task_context& context) {
  const std::shared_ptr<file> rest = context.files->peek_standard_input();
  return std::make_unique<standard_input_reading>(std::move(settings),
                                                  byte_input({rest, "standard input", 0, rest->size()}));
}

}  // namespace meander
