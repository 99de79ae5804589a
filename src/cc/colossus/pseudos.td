// Instructions of the compiler's own.

// A real instruction, in a role that gives it other properties.
class Role<dag results, dag sources, string text, string ties = "">
    : Form<results, sources, text, ties> {
  let IsInTable = 0;
  let CanCoissue = 1;
}

// Becomes real instructions before the code is bundled.
class Pseudo<dag results, dag sources, string ties = ""> : Form<results, sources, "", ties> {
  let IsInTable = 0;
  let isPseudo = 1;
}

let IsSystem = 1 in {
  let isCall = 1, Defs = [M10], Uses = [M11] in {
    def CALL : Role<(outs), (ins i32imm:$callee), "call $$m10, $callee">;
    // Sets $lr with setzi, and branches.
    def CALL_INDIRECT : Pseudo<(outs), (ins Scratch:$callee)> { let Size = 8; }
  }
  let isTerminator = 1, isBarrier = 1, isReturn = 1 in {
    def RETURN : Role<(outs), (ins), "br $$m10">;
    let isCall = 1, Uses = [M11] in {
      def TAIL_CALL : Role<(outs), (ins i32imm:$callee), "bri $callee">;
      def TAIL_CALL_INDIRECT : Role<(outs), (ins Scratch:$callee), "br $callee">;
    }
  }
}

let Defs = [M11], Uses = [M11] in {
  def CALL_BEGIN : Pseudo<(outs), (ins i32imm:$bytes, i32imm:$unused)>;
  def CALL_END : Pseudo<(outs), (ins i32imm:$bytes, i32imm:$unused)>;
}

// Stops the tile if $sp has left the stack. The printer expands it.
let hasSideEffects = 1, IsSystem = 1, Uses = [M11] in
def CHECK_STACK : Pseudo<(outs Main:$first, Main:$second), (ins)>;

let isReMaterializable = 1 in {
  let isAsCheapAsAMove = 1 in {
    def FRAME_ADDRESS : Pseudo<(outs Main:$d), (ins i32imm:$slot, i32imm:$offset)>;
    def SHORT_CONSTANT : Pseudo<(outs Main:$d), (ins i32imm:$value)>;
    def SHORT_AUX_CONSTANT : Pseudo<(outs Aux:$d), (ins i32imm:$value)> { let IsAux = 1; }
  }
  def LONG_CONSTANT : Pseudo<(outs Main:$d), (ins i32imm:$value)>;
  def LONG_AUX_CONSTANT : Pseudo<(outs Aux:$d), (ins i32imm:$value)> { let IsAux = 1; }
}

// No instruction does this, so the word goes through the worker's scratch space.
def MAIN_TO_AUX : Pseudo<(outs Aux:$d), (ins Main:$s)>;

// Spills of the register groups that no instruction loads or stores whole.
foreach group = [MainPair, AuxQuad] in {
  let mayStore = 1 in
  def SPILL_#group : Pseudo<(outs), (ins group:$v, Main:$b, Main:$e, u12:$i)>;
  let mayLoad = 1 in
  def RELOAD_#group : Pseudo<(outs group:$d), (ins Main:$b, Main:$e, u12:$i)>;
}

let usesCustomInserter = 1 in {
  // Memory takes whole words only. These stay in one piece until the instructions are in a line,
  // so that two of them on one word cannot interleave.
  let mayLoad = 1, mayStore = 1 in {
    def STORE_BITS : Pseudo<(outs), (ins Main:$word, Main:$bits, Main:$mask)>;
    def STORE_HALF : Pseudo<(outs), (ins Main:$word, Main:$value, Main:$other, Main:$is_high)>;
    foreach file = [Main, Aux] in
      def STORE_KNOWN_HALF_#file : Pseudo<(outs), (ins Main:$word, file:$value, u1:$is_high)>;
  }
  foreach file = [Aux, AuxPair] in
    def SELECT_#file : Pseudo<(outs file:$d), (ins Main:$test, file:$chosen, file:$otherwise)>;
}

// The counter of a loop that makes at most $most passes (0 if there is no bound below 2^31), and
// the end of a body of rpt: see hardware_loops.cpp.
let isNotDuplicable = 1 in
def COUNT_DOWN : Role<(outs Main:$d), (ins Main:$s, i32imm:$most), "add $d, $s, -1", "$d = $s">;
let hasSideEffects = 1, IsSystem = 1, Size = 0 in
def REPEAT_END : Pseudo<(outs), (ins)>;
