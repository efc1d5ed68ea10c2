// A plugin for any extension point, with a marker of its own: it replaces `__enzyme_autodiff(f, x)` with the
// derivative of `f` at `x`. It knows products, `sinf` and `expf`, so it fails where the math functions have been
// inlined.

#include <csignal>
#include <fstream>

#include "llvm/IR/IRBuilder.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Plugins/PassPlugin.h"

using namespace llvm;

namespace {

cl::list<std::string> points("toy-points", cl::CommaSeparated, cl::desc("Where to differentiate"));
cl::opt<std::string> trace("toy-trace", cl::desc("A file to note each extension point in"));
cl::opt<float> scale("toy-scale", cl::init(1), cl::desc("Multiplies the derivative"));
cl::opt<bool> crash("toy-crash", cl::desc("Crash in place of differentiating"));

struct Dual {
  Value *value, *slope;
};

Dual differentiate(IRBuilder<> &builder, Value *value, Value *x) {
  if (isa<Argument>(value))
    return {x, ConstantFP::get(x->getType(), scale)};
  auto *instruction = cast<Instruction>(value);
  if (instruction->getOpcode() == Instruction::FMul) {
    Dual a = differentiate(builder, instruction->getOperand(0), x);
    Dual b = differentiate(builder, instruction->getOperand(1), x);
    Value *first = builder.CreateFMul(a.slope, b.value);
    Value *slope = builder.CreateFAdd(first, builder.CreateFMul(a.value, b.slope));
    return {builder.CreateFMul(a.value, b.value), slope};
  }
  auto *call = dyn_cast<CallInst>(instruction);
  StringRef name = call && call->getCalledFunction() ? call->getCalledFunction()->getName() : "";
  if (name != "sinf" && name != "expf" && name != "__nv_expf")
    reportFatalUsageError("toy sees no math function that it knows");
  Dual inner = differentiate(builder, call->getArgOperand(0), x);
  Value *result = builder.CreateCall(call->getCalledFunction(), inner.value);
  Value *outer = name == "sinf" ? builder.CreateUnaryIntrinsic(Intrinsic::cos, inner.value) : result;
  return {result, builder.CreateFMul(outer, inner.slope)};
}

struct Differentiate : PassInfoMixin<Differentiate> {
  static bool isRequired() { return true; }

  PreservedAnalyses run(Module &module, ModuleAnalysisManager &) {
    if (crash)
      std::raise(SIGSEGV);
    Function *marker = module.getFunction("__enzyme_autodiff");
    while (marker && !marker->use_empty()) {
      auto *call = cast<CallInst>(marker->user_back());
      IRBuilder<> builder(call);
      for (BasicBlock &block : *cast<Function>(call->getArgOperand(0)))
        if (auto *exit = dyn_cast<ReturnInst>(block.getTerminator()))
          call->replaceAllUsesWith(differentiate(builder, exit->getReturnValue(), call->getArgOperand(1)).slope);
      call->eraseFromParent();
    }
    return PreservedAnalyses::none();
  }
};

struct Trace : PassInfoMixin<Trace> {
  std::string point;
  static bool isRequired() { return true; }

  template <class... Anything> PreservedAnalyses run(Anything &&...) {
    std::ofstream(trace, std::ios::app) << point << '\n';
    return PreservedAnalyses::all();
  }
};

// A pass manager tells a loop pass by its signature.
struct TraceLoop : PassInfoMixin<TraceLoop> {
  Trace inner;

  PreservedAnalyses run(Loop &, LoopAnalysisManager &, LoopStandardAnalysisResults &, LPMUpdater &) {
    return inner.run();
  }
};

auto at(std::string point) {
  return [point](auto &passes, OptimizationLevel, auto...) {
    using Manager = std::decay_t<decltype(passes)>;
    if constexpr (std::is_same_v<Manager, ModulePassManager>) {
      if (is_contained(points, point))
        passes.addPass(Differentiate());
    }
    if (trace.empty())
      return;
    if constexpr (std::is_same_v<Manager, LoopPassManager>)
      passes.addPass(TraceLoop{{}, {{}, point}});
    else
      passes.addPass(Trace{{}, point});
  };
}

void registerAll(PassBuilder &builder) {
  builder.registerFullLinkTimeOptimizationEarlyEPCallback(at("full-lto-early"));
  builder.registerPipelineStartEPCallback(at("pipeline-start"));
  builder.registerPipelineEarlySimplificationEPCallback(at("early-simplification"));
  builder.registerPeepholeEPCallback(at("peephole"));
  builder.registerCGSCCOptimizerLateEPCallback(at("cgscc-late"));
  builder.registerLateLoopOptimizationsEPCallback(at("late-loop"));
  builder.registerLoopOptimizerEndEPCallback(at("loop-end"));
  builder.registerScalarOptimizerLateEPCallback(at("scalar-late"));
  builder.registerOptimizerEarlyEPCallback(at("optimizer-early"));
  builder.registerVectorizerStartEPCallback(at("vectorizer-start"));
  builder.registerVectorizerEndEPCallback(at("vectorizer-end"));
  builder.registerOptimizerLastEPCallback(at("optimizer-last"));
  builder.registerFullLinkTimeOptimizationLastEPCallback(at("full-lto-last"));
  builder.registerPipelineParsingCallback(
      [](StringRef name, ModulePassManager &passes, ArrayRef<PassBuilder::PipelineElement>) {
        if (name == "toy-differentiate")
          passes.addPass(Differentiate());
        return name == "toy-differentiate";
      });
}

} // namespace

extern "C" PassPluginLibraryInfo llvmGetPassPluginInfo() { return {LLVM_PLUGIN_API_VERSION, "toy", "1", registerAll}; }
