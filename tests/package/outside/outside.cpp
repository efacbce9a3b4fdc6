#include <meander/meander.hpp>

struct number {
  std::int64_t n;
};
MEANDER_FIELDS(number, n)

struct never_alone : meander::policy {
  void observe(const meander::cluster_view& now, meander::proposals& out) override {
    for (const meander::component_facts& component : now.job().components) {
      if (component.type == "square" && component.tasks.size() == 1)
        out.scale(component, 2, "one is too few");
    }
  }
};

MEANDER_PLUGIN(registry) {
  registry.policy<never_alone>("never_alone");
  registry.function("square", [](const number& in) { return number{in.n * in.n}; });
}
