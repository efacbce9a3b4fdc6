#include <meander/module.hpp>

#include <algorithm>
#include <utility>

#include <meander/catalog.hpp>
#include <meander/context.hpp>
#include <meander/detail/module_design.hpp>
#include <meander/error.hpp>
#include <meander/table.hpp>

namespace meander {
namespace {

/// The module as one operation, for where it runs without workers. It is made only once it has a record,
/// since the head's node may lack what the operation needs.
class whole_module final : public operation {
 public:
  whole_module(std::shared_ptr<const detail::module_design> design, task_context task)
      : design_(std::move(design)), task_(std::move(task)) {}

  void process(const step_input& in, step_output& out) override {
    if (in.size() == 0) return;
    if (!code_) {
      code_ = design_->operations.front().make(task_);
      code_->start();
    }
    code_->process(in, out);
    design_->finish(in, out);
  }

 private:
  std::shared_ptr<const detail::module_design> design_;
  task_context task_;
  std::unique_ptr<operation> code_;
};

/// The fields that stay, and then those of the result.
shape overlaid(const shape& input, const std::vector<std::string>& replaced, const shape& result) {
  shape fields;
  std::ranges::copy_if(input, std::back_inserter(fields), [&](const std::string& name) {
    return !find_field(replaced, name) && !find_field(result, name);
  });
  fields.insert(fields.end(), result.begin(), result.end());
  return fields;
}

blueprint configure_module(const std::vector<operation_type>& operations, const module_traits& traits,
                           const component_setup& setup) {
  auto design =
      std::make_shared<detail::module_design>(detail::module_design{.replaced_fields = traits.replaces});
  blueprint whole;
  for (const operation_type& each : operations) {
    blueprint own = each.type.configure(setup);
    if (own.structure != structure::stateless || own.output == nullptr)
      setup.options.fail("its operation '" + each.design.name + "' is not a stateless function");
    if (design->results != nullptr && design->results->name != own.output->name)
      setup.options.fail("its operations put out different types of record");
    design->results = own.output;
    design->operations.emplace_back(each.design).make = std::move(own.make);
    whole.fields = std::move(own.fields);
    whole.pinned = whole.pinned || own.pinned;
    whole.reads.insert(whole.reads.end(), own.reads.begin(), own.reads.end());
    whole.writes.insert(whole.writes.end(), own.writes.begin(), own.writes.end());
  }
  whole.output = traits.replaces ? &table::table_type() : design->results;
  if (traits.replaces) {
    const auto before = setup.input_fields();
    whole.fields = before && whole.fields ? std::optional(overlaid(*before, *traits.replaces, *whole.fields))
                                          : std::nullopt;
  }
  whole.module = design;
  whole.make = [design](const task_context& task) { return std::make_unique<whole_module>(design, task); };
  return whole;
}

}  // namespace

void detail::data_parallel_operation::process(const step_input& in, step_output& out) {
  std::vector<records_ptr> made;
  for (cause row = 0; row < in.size(); ++row) {
    try {
      const scattered_record whole = scatter(in.rows, row, 1, nullptr);
      std::string halo;
      for (std::uint32_t number = 0; number < whole.rounds; ++number) {
        const bool hears_itself = number > 0 && !stencil({}, number).empty();
        halo = round(*whole.parts.front(), {}, number, hears_itself ? halo_bytes{{0, halo}} : halo_bytes{},
                     nullptr);
      }
      const std::string only = result(*whole.parts.front());
      made.push_back(gather(whole, std::span(&only, 1)));
      out.causes.push_back(row);
    } catch (...) {
      out.rejected.push_back({row, detail::rejection_reason()});
    }
  }
  out.rows = concatenate(made);
}

void detail::module_design::finish(const step_input& in, step_output& out) const {
  if (!replaced_fields || !out.rows) return;
  const auto before = in.rows->to_table_ignoring(*replaced_fields);
  const auto added = out.rows->to_table();
  auto joined = std::make_shared<table>();
  joined->borrow_from(*added);
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::uint32_t> shapes;
  for (std::size_t row = 0; row < added->size(); ++row) {
    const std::size_t of = out.causes.empty() ? row : out.causes[row];
    const auto [known, is_new] = shapes.try_emplace({before->shape_index(of), added->shape_index(row)});
    if (is_new) {
      known->second = joined->add_shape(
          std::make_shared<const shape>(overlaid(before->fields(of), *replaced_fields, added->fields(row))));
    }
    const std::span<value> cells = joined->add_row(known->second);
    const std::size_t kept = cells.size() - added->cells(row).size();
    // Copied, so that the output does not keep alive the large fields that it replaces.
    for (std::size_t field = 0; field < kept; ++field) {
      const std::size_t column = *find_field(before->fields(of), joined->fields(row)[field]);
      cells[field] = joined->memory().copy(before->cells(of)[column]);
    }
    std::ranges::copy(added->cells(row), cells.subspan(kept).begin());
  }
  out.rows = std::move(joined);
}

records_ptr detail::concatenate(std::span<const records_ptr> parts) {
  if (parts.size() <= 1) return parts.empty() ? nullptr : parts.front();
  if (parts.size() > UINT16_MAX) {
    const std::size_t half = parts.size() / 2;
    return concatenate(std::array{concatenate(parts.first(half)), concatenate(parts.subspan(half))});
  }
  std::vector<const records*> each;
  std::vector<std::uint16_t> turns;
  for (const records_ptr& part : parts) {
    turns.insert(turns.end(), part->size(), static_cast<std::uint16_t>(each.size()));
    each.push_back(part.get());
  }
  return parts.front()->interleave(each, turns);
}

component_type parallel_module(std::string name, std::vector<operation_type> operations,
                               module_traits traits) {
  if (operations.empty()) throw job_error("the parallel module '" + name + "' has no operation");
  std::vector<std::string> names;
  std::vector<option_help> options;
  for (const operation_type& each : operations) {
    if (find_field(names, each.design.name))
      throw job_error("the parallel module '" + name + "' has two operations '" + each.design.name + "'");
    names.push_back(each.design.name);
    for (const option_help& option : each.type.options) {
      if (std::ranges::count(options, option.name, &option_help::name) == 0) options.push_back(option);
    }
  }
  std::string summary = traits.summary;
  return {std::move(name), std::move(summary), std::move(options),
          [operations = std::move(operations), traits = std::move(traits)](const component_setup& setup) {
            return configure_module(operations, traits, setup);
          }};
}

operation_type detail::typed_operation(std::string name, bool data_parallel,
                                       const std::function<void(catalog&)>& add) {
  catalog types;
  add(types);
  return {{.name = std::move(name), .data_parallel = data_parallel}, *types.find("operation")};
}

}  // namespace meander
