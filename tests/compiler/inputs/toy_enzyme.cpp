// Stands in for Enzyme where that is not installed. It replaces `__enzyme_autodiff(f, x, constants...)` with code that
// runs `f`, and then the adjoints of all that depends on `x`, from the last to the first.
//
// It has the habits of the real one, so that the tests fail without the helper's cures for them:
// - It offers only a pass by name.
// - It marks calls `willreturn`, and then drops those that are `nounwind` before an `unreachable`.
// - A float that goes through an integer or through memory has the derivative zero.
// - Its tape comes from `malloc`, and its arithmetic is `fast` unless an option says no.
// - It fails at great length on a call without a rule, and aborts on a barrier or an integer of an odd size.
// Where the real one would read ahead of a loop's checks, or reverse a jump wrongly, this one fails.

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Plugins/PassPlugin.h"

using namespace llvm;

namespace {

cl::opt<bool> readsAhead("enzyme-loop-invariant-cache", cl::init(true));
cl::opt<bool> skipsRounds("enzyme-inactive-dynamic", cl::init(true));
cl::opt<bool> keepsOddIntegers("enzyme-non-power2-cache", cl::init(false));
cl::opt<bool> fastMath("enzyme-fast-math", cl::init(true));
cl::opt<bool> simplifies("enzyme-preopt", cl::init(true));
cl::opt<bool> detectsThrows("enzyme-detect-readthrow", cl::init(true));
cl::opt<std::string> save("toy-save", cl::desc("A file for the module that it is given"));
cl::opt<std::string> fault("toy-fault", cl::desc("`fail`, `abort`, `drop-effect` or `drop-adjoint`"));

[[noreturn]] void fail(Function &function, const Twine &why) {
  for (int copy = 0; copy < 50; ++copy)
    errs() << function;
  errs() << "error: <unknown>:0:0: in function " << function.getName() << ": Enzyme: " << why << "\n" << function;
  exit(1);
}

Function *rule(Instruction *instruction, StringRef kind) {
  auto *call = dyn_cast<CallInst>(instruction);
  MDNode *node = call ? call->getCalledFunction()->getMetadata(kind) : nullptr;
  return node ? mdconst::extract<Function>(node->getOperand(0)) : nullptr;
}

// An argument that is no float comes twice.
SmallVector<Value *> ruleArguments(CallInst *call, function_ref<Value *(Value *)> valueOf) {
  SmallVector<Value *> arguments;
  for (Value *argument : call->args())
    arguments.append(argument->getType()->isFloatingPointTy() ? 1 : 2, valueOf(argument));
  return arguments;
}

void dropPanics(Function &function) {
  for (BasicBlock &block : function)
    for (Instruction &instruction : make_early_inc_range(block)) {
      auto *call = dyn_cast<CallInst>(&instruction);
      if (!call)
        continue;
      bool isOdd = call->getType()->isIntegerTy() && !isPowerOf2_32(call->getType()->getIntegerBitWidth());
      if (call->getCalledFunction()->getName().contains("barrier") || (isOdd && !keepsOddIntegers) || fault == "abort")
        abort();
      call->addFnAttr(Attribute::WillReturn);
      if (isa<UnreachableInst>(call->getNextNode()) && (call->doesNotThrow() || fault == "drop-effect"))
        call->eraseFromParent();
    }
}

class Reverser {
  Function &function;
  IRBuilder<> builder;
  SetVector<Value *> active;
  DenseMap<Value *, AllocaInst *> adjoints;
  // The newest record. Each holds the one before it, its block's number, and the values that the block's adjoints need.
  AllocaInst *top;

  AllocaInst *zeroed(Type *type) {
    IRBuilder<> start(&*function.getEntryBlock().begin());
    AllocaInst *slot = start.CreateAlloca(type);
    start.CreateStore(Constant::getNullValue(type), slot);
    return slot;
  }

  Value *take(Value *value) {
    Value *adjoint = builder.CreateLoad(value->getType(), adjoints[value]);
    builder.CreateStore(Constant::getNullValue(value->getType()), adjoints[value]);
    return adjoint;
  }

  void give(Value *value, Value *adjoint) {
    if (active.contains(value))
      builder.CreateStore(builder.CreateFAdd(builder.CreateLoad(value->getType(), adjoints[value]), adjoint),
                          adjoints[value]);
  }

  void findActive() {
    active.insert(function.getArg(0));
    for (size_t next = 0; next < active.size(); ++next)
      for (User *user : active[next]->users()) {
        auto *call = dyn_cast<CallInst>(user);
        if (call && call->hasFnAttr("enzyme_inactive"))
          continue;
        if (call && !rule(call, "enzyme_gradient"))
          fail(function, "No augmented forward pass found for " + call->getCalledFunction()->getName());
        if (user->getType()->isFloatingPointTy())
          active.insert(user);
      }
    for (Value *value : active)
      adjoints[value] = zeroed(value->getType());
  }

  void checkControlFlow() {
    DominatorTree dominators(function);
    LoopInfo loops(dominators);
    if (readsAhead && !loops.empty())
      fail(function, "it would read ahead");
    SetVector<BasicBlock *> canReturn;
    for (BasicBlock &block : function)
      if (isa<ReturnInst>(block.getTerminator()))
        canReturn.insert(&block);
    for (size_t next = 0; next < canReturn.size(); ++next)
      canReturn.insert_range(predecessors(canReturn[next]));

    auto isCounter = [](Value *value) {
      auto *sum = dyn_cast<BinaryOperator>(value);
      auto *step = sum && isa<PHINode>(sum->getOperand(0)) ? dyn_cast<ConstantInt>(sum->getOperand(1)) : nullptr;
      return isa<PHINode, GetElementPtrInst>(value) || (step && step->getValue().abs().isOne());
    };
    for (Loop *loop : loops.getLoopsInPreorder()) {
      auto isInside = [&](Value *it) { return isa<Instruction>(it) && loop->contains(cast<Instruction>(it)); };
      if (canReturn.contains(loop->getHeader()) && (skipsRounds || none_of(active, isInside)))
        fail(function, "it would skip a loop without a tangent, or keep a tape for it");
      for (PHINode &phi : loop->getHeader()->phis())
        if (auto *next = dyn_cast<Instruction>(phi.getIncomingValueForBlock(loop->getLoopLatch())))
          if (active.contains(next) && (isa<SelectInst>(next) || next->getOpcode() == Instruction::FDiv))
            fail(function, "it would take a wrong shortcut for a carried float");
    }
    for (BasicBlock *block : canReturn) {
      if (SetVector<BasicBlock *>(pred_begin(block), pred_end(block)).size() >= 3)
        fail(function, "it would confuse three ways into a block");
      for (PHINode &phi : block->phis())
        if (!loops.isLoopHeader(block) && !active.contains(&phi) && !all_of(phi.users(), IsaPred<CallInst>))
          fail(function, "it would compute a phi again");
      Loop *loop = loops.getLoopFor(block);
      for (BasicBlock *to : successors(block)) {
        if (!loop || loop->contains(to) || !canReturn.contains(to))
          continue;
        if (loop->getParentLoop() && !loop->getParentLoop()->contains(to))
          fail(function, "it would miscount a loop that is left with the one around it");
        Value *test = block->getTerminator()->getOperand(0);
        auto *comparison = dyn_cast<ICmpInst>(test);
        if (!isa<CallInst>(test) &&
            !(comparison && comparison->isEquality() && any_of(comparison->operands(), isCounter)))
          fail(function, "it would guess a loop's count");
      }
    }
  }

  // The code is linear, so of a product only one factor is active.
  void reverse(Instruction *instruction, function_ref<Value *(Value *)> kept) {
    Value *adjoint = take(instruction), *zero = Constant::getNullValue(adjoint->getType());
    auto operand = [&](unsigned index) { return instruction->getOperand(index); };
    switch (instruction->getOpcode()) {
    case Instruction::FNeg:
      return give(operand(0), builder.CreateFNeg(adjoint));
    case Instruction::FAdd:
      give(operand(1), adjoint);
      return give(operand(0), adjoint);
    case Instruction::FMul:
    case Instruction::FDiv:
      if (active.contains(operand(1)))
        fail(function, "the toy knows only linear code");
      return give(operand(0),
                  builder.CreateBinOp(cast<BinaryOperator>(instruction)->getOpcode(), adjoint, kept(operand(1))));
    case Instruction::FPExt:
    case Instruction::FPTrunc:
      return give(operand(0), builder.CreateFPCast(adjoint, operand(0)->getType()));
    case Instruction::Select:
      give(operand(1), builder.CreateSelect(kept(operand(0)), adjoint, zero));
      return give(operand(2), builder.CreateSelect(kept(operand(0)), zero, adjoint));
    case Instruction::Call: {
      if (fault == "drop-adjoint")
        return;
      SmallVector<Value *> arguments = ruleArguments(cast<CallInst>(instruction), kept);
      arguments.append({adjoint, PoisonValue::get(StructType::get(builder.getContext()))});
      Value *result = builder.CreateCall(rule(instruction, "enzyme_gradient"), arguments);
      return give(operand(0), builder.CreateExtractValue(result, 0));
    }
    default:
      fail(function, Twine("cannot handle unknown instruction ") + instruction->getOpcodeName());
    }
  }

  // Adds a record to the end of a block, and the code that takes it back to `dispatch`.
  void reverse(BasicBlock &block, SwitchInst *dispatch, Value *record) {
    SmallVector<Instruction *> steps;
    SmallVector<PHINode *> phis;
    for (Instruction &instruction : block)
      if (active.contains(&instruction))
        isa<PHINode>(instruction) ? phis.push_back(cast<PHINode>(&instruction)) : steps.push_back(&instruction);
    if ((steps.empty() && phis.empty()) || isa<UnreachableInst>(block.getTerminator()))
      return;

    ConstantInt *number = builder.getInt32(dispatch->getNumCases());
    builder.SetInsertPoint(block.getTerminator());
    SetVector<Value *> values;
    values.insert(builder.CreateLoad(builder.getPtrTy(), top));
    values.insert(number);
    PHINode *edge = phis.empty() ? nullptr : PHINode::Create(builder.getInt32Ty(), 0, "", block.begin());
    for (unsigned index = 0; edge && index < phis[0]->getNumIncomingValues(); ++index) {
      BasicBlock *from = phis[0]->getIncomingBlock(index);
      edge->addIncoming(builder.getInt32(phis[0]->getBasicBlockIndex(from)), from);
      values.insert(edge);
    }
    for (Instruction *step : steps)
      for (Value *operand : step->operands())
        if (isa<Instruction>(operand) && !active.contains(operand))
          values.insert(operand);
    auto *type = StructType::get(builder.getContext(), map_to_vector(values, [](Value *it) { return it->getType(); }));
    FunctionCallee allocate = function.getParent()->getOrInsertFunction("malloc", top->getType(), builder.getInt64Ty());
    Value *memory = builder.CreateCall(allocate, builder.getInt64(function.getDataLayout().getTypeAllocSize(type)));
    for (auto [index, value] : enumerate(values))
      builder.CreateStore(value, builder.CreateStructGEP(type, memory, index));
    builder.CreateStore(memory, top);

    builder.SetInsertPoint(BasicBlock::Create(builder.getContext(), "invert", &function));
    dispatch->addCase(number, builder.GetInsertBlock());
    auto kept = [&](Value *value) -> Value * {
      size_t index = find(values, value) - values.begin();
      if (index == values.size())
        return active.contains(value) ? PoisonValue::get(value->getType()) : value;
      return builder.CreateLoad(value->getType(), builder.CreateStructGEP(type, record, index));
    };
    for (Instruction *step : llvm::reverse(steps))
      reverse(step, kept);
    for (auto [phi, adjoint] : zip(phis, map_to_vector(phis, [&](PHINode *phi) { return take(phi); })))
      for (BasicBlock *from : SetVector<BasicBlock *>(phi->block_begin(), phi->block_end())) {
        Value *isTaken = builder.CreateICmpEQ(kept(edge), edge->getIncomingValueForBlock(from));
        give(phi->getIncomingValueForBlock(from),
             builder.CreateSelect(isTaken, adjoint, Constant::getNullValue(phi->getType())));
      }
    builder.CreateStore(kept(values[0]), top);
    builder.CreateBr(dispatch->getParent()->getSinglePredecessor());
  }

public:
  explicit Reverser(Function &function) : function(function), builder(function.getContext()) {}

  void run() {
    if (fault == "fail")
      fail(function, "the toy was told to fail");
    dropPanics(function);
    findActive();
    checkControlFlow();
    top = zeroed(builder.getPtrTy());
    if (fastMath)
      builder.setFastMathFlags(FastMathFlags::getFast());

    SmallVector<BasicBlock *> blocks(make_pointer_range(function));
    auto add = [&] { return BasicBlock::Create(builder.getContext(), "", &function); };
    BasicBlock *next = add(), *choose = add(), *done = add();
    builder.SetInsertPoint(done);
    builder.CreateRetVoid();
    builder.SetInsertPoint(next);
    Value *record = builder.CreateLoad(builder.getPtrTy(), top);
    builder.CreateCondBr(builder.CreateIsNull(record), done, choose);
    builder.SetInsertPoint(choose);
    Value *number = builder.CreateLoad(builder.getInt32Ty(), builder.CreateConstGEP1_32(builder.getPtrTy(), record, 1));
    SwitchInst *dispatch = builder.CreateSwitch(number, done);
    for (BasicBlock *block : blocks) {
      reverse(*block, dispatch, record);
      if (Instruction *end = block->getTerminator(); isa<ReturnInst>(end)) {
        BranchInst::Create(next, end->getIterator());
        end->eraseFromParent();
      }
    }
    for (Value *value : active)
      if (auto *call = dyn_cast<CallInst>(value)) {
        builder.SetInsertPoint(call);
        Value *both =
            builder.CreateCall(rule(call, "enzyme_augment"), ruleArguments(call, [](Value *it) { return it; }));
        call->replaceAllUsesWith(builder.CreateExtractValue(both, 1));
        call->eraseFromParent();
      }
  }
};

struct Toy : PassInfoMixin<Toy> {
  PreservedAnalyses run(Module &module, ModuleAnalysisManager &) {
    if (std::error_code error; !save.empty())
      raw_fd_ostream(save, error) << module;
    auto *marker = cast<CallInst>(module.getFunction("__enzyme_autodiff")->user_back());
    auto *function = cast<Function>(marker->getArgOperand(0));
    SmallVector<Value *> arguments(drop_begin(marker->args()));
    erase_if(arguments, [](Value *it) { return it->getName() == "enzyme_const"; });
    Reverser(*function).run();
    IRBuilder<>(marker).CreateCall(function, arguments);
    marker->eraseFromParent();
    return PreservedAnalyses::none();
  }
};

void registerName(PassBuilder &builder) {
  builder.registerPipelineParsingCallback(
      [](StringRef name, ModulePassManager &passes, ArrayRef<PassBuilder::PipelineElement>) {
        if (name == "enzyme")
          passes.addPass(Toy());
        return name == "enzyme";
      });
}

} // namespace

extern "C" PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "toy_enzyme", "1", registerName};
}
