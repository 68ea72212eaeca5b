// LLVM's scalar evolution, outside a pass manager.
#pragma once

#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Module.h>
#include <llvm/TargetParser/Triple.h>

namespace perfcast::frontend {

struct Evolution {
    Evolution(llvm::Function& kernel, llvm::DominatorTree& dominators, llvm::LoopInfo& loops)
        : library(llvm::Triple(kernel.getParent()->getTargetTriple())),
          functions(library),
          assumptions(kernel),
          values(kernel, functions, assumptions, dominators, loops) {}

    llvm::TargetLibraryInfoImpl library;
    llvm::TargetLibraryInfo functions;
    llvm::AssumptionCache assumptions;
    llvm::ScalarEvolution values;
};

}  // namespace perfcast::frontend
