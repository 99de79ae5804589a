// Which instructions do LLVM's operations, and those of nodes.h. Constants, copies and the nodes
// that move parts of vectors are selected in selection.cpp.

class Node<string name, int results, int operands, list<SDTypeConstraint> types = [],
           list<SDNodeProperty> properties = []>
    : SDNode<"colossus::" # name, SDTypeProfile<results, operands, types>, properties>;
class SameTypes<string name, int operands, list<SDNodeProperty> properties = []>
    : Node<name, 1, operands, !if(!eq(operands, 1), [SDTCisSameAs<0, 1>],
                                  [SDTCisSameAs<0, 1>, SDTCisSameAs<0, 2>]), properties>;

// Integers

def inverted : SDNodeXForm<imm, [{
  return CurDAG->getTargetConstant(~N->getSExtValue(), SDLoc(N), MVT::i32);
}]>;
def inverted_u12 : ImmLeaf<i32, [{ return isUInt<12>(~Imm); }], inverted>;

multiclass Integer<SDPatternOperator operation, string name, list<Immediate> immediates = []> {
  def : Pat<(i32 (operation i32:$s, i32:$t)), (!cast<Form>(name # "_mmm") $s, $t)>;
  foreach kind = immediates in
    def : Pat<(i32 (operation i32:$s, kind:$i)),
              (!cast<Form>(name # "_mm" # !substr(!cast<string>(kind), 0, 1)) $s, imm:$i)>;
}

def andc : PatFrag<(ops node:$s, node:$t), (and node:$s, (not node:$t))>;
def xnor : PatFrag<(ops node:$s, node:$t), (not (xor node:$s, node:$t))>;

defm : Integer<add, "ADD", [s16, u16]>;
defm : Integer<sub, "SUB">;
defm : Integer<mul, "MUL", [s16]>;
defm : Integer<and, "AND", [u12]>;
defm : Integer<andc, "ANDC">;
defm : Integer<or, "OR", [u12, h12]>;
defm : Integer<xor, "XOR">;
defm : Integer<xnor, "XNOR">;
defm : Integer<shl, "SHL", [u12]>;
defm : Integer<srl, "SHR", [u12]>;
defm : Integer<sra, "SHRS", [u12]>;
defm : Integer<smin, "MIN", [s16, u16]>;
defm : Integer<smax, "MAX", [s16, u16]>;
defm : Integer<seteq, "CMPEQ", [s16, u16]>;
defm : Integer<setne, "CMPNE">;
defm : Integer<setlt, "CMPSLT", [s16]>;
defm : Integer<setult, "CMPULT", [u16]>;

def : Pat<(sub s16:$i, i32:$s), (SUB_msm imm:$i, $s)>;
def : Pat<(sub u16:$i, i32:$s), (SUB_mum imm:$i, $s)>;
def : Pat<(and i32:$s, inverted_u12:$i), (ANDC_mmu $s, inverted_u12:$i)>;
def : Pat<(and i32:$s, 0xffff), (SORT4X16LO_mmm $s, (i32 M15))>;
def : Pat<(and i32:$s, -65536), (SORT4X16HI_mmm (i32 M15), $s)>;
def : Pat<(not i32:$s), (XNOR_mmm $s, (i32 M15))>;
def : Pat<(i32 (ctlz i32:$s)), (CLZ_mm $s)>;
def : Pat<(i32 (ctpop i32:$s)), (POPC_mm $s)>;
def : Pat<(bswap i32:$s), (SWAP8_mm (i32 (ROLL16_mmm $s, $s)))>;
def : Pat<(bitreverse i32:$s), (BITREV8_mm (i32 (SWAP8_mm (i32 (ROLL16_mmm $s, $s)))))>;

// Shifts count modulo 32.
def : Pat<(shl i32:$s, (i32 (and i32:$t, 31))), (SHL_mmm $s, $t)>;
def : Pat<(srl i32:$s, (i32 (and i32:$t, 31))), (SHR_mmm $s, $t)>;
def : Pat<(sra i32:$s, (i32 (and i32:$t, 31))), (SHRS_mmm $s, $t)>;

def : Pat<(i32 (setgt i32:$s, i32:$t)), (CMPSLT_mmm $t, $s)>;
def : Pat<(i32 (setugt i32:$s, i32:$t)), (CMPULT_mmm $t, $s)>;
def : Pat<(i32 (setge i32:$s, i32:$t)), (CMPEQ_mms (i32 (CMPSLT_mmm $s, $t)), 0)>;
def : Pat<(i32 (setle i32:$s, i32:$t)), (CMPEQ_mms (i32 (CMPSLT_mmm $t, $s)), 0)>;
def : Pat<(i32 (setuge i32:$s, i32:$t)), (CMPEQ_mms (i32 (CMPULT_mmm $s, $t)), 0)>;
def : Pat<(i32 (setule i32:$s, i32:$t)), (CMPEQ_mms (i32 (CMPULT_mmm $t, $s)), 0)>;

def : Pat<(and v2i16:$s, v2i16:$t), (AND_mmm $s, $t)>;
def : Pat<(or v2i16:$s, v2i16:$t), (OR_mmm $s, $t)>;
def : Pat<(xor v2i16:$s, v2i16:$t), (XOR_mmm $s, $t)>;

// Control

class BranchNode<string name>
    : Node<name, 0, 2, [SDTCisVT<0, i32>, SDTCisVT<1, OtherVT>], [SDNPHasChain]>;
def : Pat<(BranchNode<"BRANCH_IF_ZERO"> i32:$s, bb:$to), (BRZ_mt $s, bb:$to)>;
def : Pat<(BranchNode<"BRANCH_UNLESS_ZERO"> i32:$s, bb:$to), (BRNZ_mt $s, bb:$to)>;
def : Pat<(BranchNode<"BRANCH_IF_NEGATIVE"> i32:$s, bb:$to), (BRNEG_mt $s, bb:$to)>;
def : Pat<(BranchNode<"BRANCH_UNLESS_NEGATIVE"> i32:$s, bb:$to), (BRPOS_mt $s, bb:$to)>;
def : Pat<(br bb:$to), (BRI_t bb:$to)>;
def : Pat<(brind i32:$s), (BR_m $s)>;
def : Pat<(trap), (TRAP_u 0)>;
def : Pat<(debugtrap), (TRAP_u 0)>;

def choose : Node<"CHOOSE", 1, 3, [SDTCisVT<1, i32>, SDTCisSameAs<0, 2>, SDTCisSameAs<0, 3>]>;
foreach type = [i32, v2i16] in
  def : Pat<(choose i32:$test, type:$s, type:$t), (MOVZ_mmm $t, $test, $s)>;
foreach type = [f32, f16, v2f16] in
  def : Pat<(choose i32:$test, type:$s, type:$t), (SELECT_Aux $test, $s, $t)>;
foreach type = [v2f32, v4f16] in
  def : Pat<(choose i32:$test, type:$s, type:$t), (SELECT_AuxPair $test, $s, $t)>;

defvar leaving = [SDNPHasChain, SDNPOptInGlue, SDNPVariadic];
def call : Node<"CALL", 0, -1, [SDTCisVT<0, i32>], !listconcat(leaving, [SDNPOutGlue])>;
def tail_call : Node<"TAIL_CALL", 0, -1, [SDTCisVT<0, i32>], leaving>;
foreach symbol = [tglobaladdr, texternalsym] in {
  def : Pat<(call symbol:$callee), (CALL symbol:$callee)>;
  def : Pat<(tail_call symbol:$callee), (TAIL_CALL symbol:$callee)>;
}
def : Pat<(call Scratch:$callee), (CALL_INDIRECT Scratch:$callee)>;
def : Pat<(tail_call Scratch:$callee), (TAIL_CALL_INDIRECT Scratch:$callee)>;
def : Pat<(Node<"RETURN", 0, 0, [], leaving>), (RETURN)>;
def : Pat<(Node<"EXIT", 0, 1, [SDTCisVT<0, i32>], [SDNPHasChain]> i32:$s), (EXITNZ_m $s)>;
def : Pat<(Node<"EXIT_TRUE", 0, 0, [], [SDNPHasChain]>), (EXITZ_m (i32 M15))>;

defvar two_words = [SDTCisVT<0, i32>, SDTCisVT<1, i32>];
def call_begin : SDNode<"ISD::CALLSEQ_START", SDCallSeqStart<two_words>,
                        [SDNPHasChain, SDNPOutGlue]>;
def call_end : SDNode<"ISD::CALLSEQ_END", SDCallSeqEnd<two_words>,
                      [SDNPHasChain, SDNPOptInGlue, SDNPOutGlue]>;
def : Pat<(call_begin timm:$bytes, timm:$unused), (CALL_BEGIN timm:$bytes, timm:$unused)>;
def : Pat<(call_end timm:$bytes, timm:$unused), (CALL_END timm:$bytes, timm:$unused)>;

def address_of : SameTypes<"ADDRESS_OF", 1>;
foreach symbol = [tglobaladdr, texternalsym, tblockaddress, tjumptable, tconstpool] in
  def : Pat<(i32 (address_of symbol:$s)), (SETZI_mu symbol:$s)>;

// Memory

// base + delta + size * constant, and base + delta + size * register.
foreach size = [1, 2, 4, 8] in {
  def offset#size : ComplexPattern<i32, 3, "select_offset<" # size # ">", [], [], 1>;
  def index#size : ComplexPattern<i32, 3, "select_index<" # size # ">", [], [], 2>;
}

multiclass Load<SDPatternOperator operation, ValueType type, string name, int size> {
  def : Pat<(type (operation (!cast<ComplexPattern>("offset" # size) i32:$b, i32:$e, i32:$i))),
            (!cast<Form>(name # "mmu") $b, $e, $i)>;
  def : Pat<(type (operation (!cast<ComplexPattern>("index" # size) i32:$b, i32:$e, i32:$o))),
            (!cast<Form>(name # "mmm") $b, $e, $o)>;
}
multiclass Store<ValueType type, string name, int size> {
  def : Pat<(store type:$v, (!cast<ComplexPattern>("offset" # size) i32:$b, i32:$e, i32:$i)),
            (!cast<Form>(name # "mmu") $v, $b, $e, $i)>;
  if !eq(name, "ST32_m") then
    def : Pat<(store type:$v, (add i32:$b, (shl i32:$o, (i32 2)))), (STM32_mmm $v, $b, $o)>;
  else
    def : Pat<(store type:$v, (!cast<ComplexPattern>("index" # size) i32:$b, i32:$e, i32:$o)),
              (!cast<Form>(name # "mmm") $v, $b, $e, $o)>;
}

defm : Load<zextloadi8, i32, "LDZ8_m", 1>;
defm : Load<extloadi8, i32, "LDZ8_m", 1>;
defm : Load<sextloadi8, i32, "LDS8_m", 1>;
defm : Load<zextloadi16, i32, "LDZ16_m", 2>;
defm : Load<extloadi16, i32, "LDZ16_m", 2>;
defm : Load<sextloadi16, i32, "LDS16_m", 2>;
defm : Load<load, f16, "LDB16_a", 2>;
foreach type = [i32, v2i16] in {
  defm : Load<load, type, "LD32_m", 4>;
  defm : Store<type, "ST32_m", 4>;
}
foreach type = [f32, v2f16] in {
  defm : Load<load, type, "LD32_a", 4>;
  defm : Store<type, "ST32_a", 4>;
}
foreach type = [v2f32, v4f16] in {
  defm : Load<load, type, "LD64_d", 8>;
  defm : Store<type, "ST64_d", 8>;
}

// Floating point

def float_and : SameTypes<"FLOAT_AND", 2, [SDNPCommutative]>;
def float_andc : SameTypes<"FLOAT_ANDC", 2>;
def float_or : SameTypes<"FLOAT_OR", 2, [SDNPCommutative]>;
def float_not : SameTypes<"FLOAT_NOT", 1>;
def mask_eq : SameTypes<"MASK_EQ", 2, [SDNPCommutative]>;
def mask_ne : SameTypes<"MASK_NE", 2, [SDNPCommutative]>;
def mask_lt : SameTypes<"MASK_LT", 2>;
def mask_le : SameTypes<"MASK_LE", 2>;
def splat : Node<"SPLAT", 1, 1, [SDTCisEltOfVec<1, 0>]>;

// `file` is the letter of the type's registers.
multiclass Binary<SDPatternOperator operation, ValueType type, string name, string file> {
  def : Pat<(type (operation type:$s, type:$t)),
            (!cast<Form>(name # "_" # file # file # file) $s, $t)>;
}

multiclass Arithmetic<ValueType type, string format, string file> {
  defm : Binary<fadd, type, format # "ADD", file>;
  defm : Binary<fsub, type, format # "SUB", file>;
  defm : Binary<fmul, type, format # "MUL", file>;
  defm : Binary<fminnum, type, format # "MIN", file>;
  defm : Binary<fmaxnum, type, format # "MAX", file>;
  defm : Binary<mask_eq, type, format # "CMPEQ", file>;
  defm : Binary<mask_ne, type, format # "CMPNE", file>;
  defm : Binary<mask_lt, type, format # "CMPLT", file>;
  defm : Binary<mask_le, type, format # "CMPLE", file>;

  defvar width = !if(!eq(file, "d"), "64", "");
  defm : Binary<float_and, type, "AND" # width, file>;
  defm : Binary<float_andc, type, "ANDC" # width, file>;
  defm : Binary<float_or, type, "OR" # width, file>;
  def : Pat<(float_not type:$s), (!cast<Form>("NOT" # width # "_" # file # file) $s)>;
}
defm : Arithmetic<f32, "F32", "a">;
defm : Arithmetic<v2f32, "F32V2", "d">;
defm : Arithmetic<f16, "F16V2", "a">;
defm : Arithmetic<v2f16, "F16V2", "a">;
defm : Arithmetic<v4f16, "F16V4", "d">;

// The first operand can be one element for all lanes.
multiclass Broadcast<ValueType type, ValueType element, string format, string form> {
  defvar s = (type (splat element:$s));
  def : Pat<(fadd s, type:$t), (!cast<Form>(format # "ADD" # form) $s, $t)>;
  def : Pat<(fsub s, type:$t), (!cast<Form>(format # "SUB" # form) $s, $t)>;
  def : Pat<(fmul s, type:$t), (!cast<Form>(format # "MUL" # form) $s, $t)>;
  def : Pat<(mask_eq s, type:$t), (!cast<Form>(format # "CMPEQ" # form) $s, $t)>;
  def : Pat<(mask_ne s, type:$t), (!cast<Form>(format # "CMPNE" # form) $s, $t)>;
  def : Pat<(mask_lt s, type:$t), (!cast<Form>(format # "CMPLT" # form) $s, $t)>;
  def : Pat<(mask_le s, type:$t), (!cast<Form>(format # "CMPLE" # form) $s, $t)>;
  def : Pat<(mask_lt type:$t, s), (!cast<Form>(format # "CMPGT" # form) $s, $t)>;
  def : Pat<(mask_le type:$t, s), (!cast<Form>(format # "CMPGE" # form) $s, $t)>;
}
defm : Broadcast<v2f32, f32, "F32V2", "_B_dad">;
defm : Broadcast<v2f16, f16, "F16V2", "_BL_aaa">;
defm : Broadcast<v4f16, f16, "F16V4", "_BL_dad">;

def : Pat<(v2f16 (splat f16:$s)), (SORT4X16LO_aaa $s, $s)>;
def : Pat<(v2f32 (splat f32:$s)), (REG_SEQUENCE AuxPair, $s, low_word, $s, high_word)>;
def : Pat<(v4f16 (splat f16:$s)), (REG_SEQUENCE AuxPair, (v2f16 (SORT4X16LO_aaa $s, $s)), low_word,
                                                         (v2f16 (SORT4X16LO_aaa $s, $s)), high_word)>;

def : Pat<(fdiv f32:$s, f32:$t), (F32DIV_aaa $s, $t)>;
def : Pat<(fsqrt f32:$s), (F32SQRT_aa $s)>;
def : Pat<(fabs f32:$s), (ANDC_aah $s, -2147483648)>;
def : Pat<(fadd (fabs f32:$s), (fabs f32:$t)), (F32ABSADD_aaa $s, $t)>;

def fexp : SDNode<"ISD::FEXP", SDTFPUnaryOp>;
def flog : SDNode<"ISD::FLOG", SDTFPUnaryOp>;
multiclass Functions<ValueType type, string format> {
  def : Pat<(fexp type:$s), (!cast<Form>(format # "EXP_aa") $s)>;
  def : Pat<(fexp2 type:$s), (!cast<Form>(format # "EXP2_aa") $s)>;
  def : Pat<(flog type:$s), (!cast<Form>(format # "LN_aa") $s)>;
  def : Pat<(flog2 type:$s), (!cast<Form>(format # "LOG2_aa") $s)>;
}
defm : Functions<f32, "F32">;
defm : Functions<f16, "F16V2">;
defm : Functions<v2f16, "F16V2">;

def : Pat<(frint f32:$s), (F32INT_aau $s, 0)>;
def : Pat<(fnearbyint f32:$s), (F32INT_aau $s, 0)>;
def : Pat<(froundeven f32:$s), (F32INT_aau $s, 0)>;
def : Pat<(fceil f32:$s), (F32INT_aau $s, 1)>;
def : Pat<(ffloor f32:$s), (F32INT_aau $s, 2)>;
def : Pat<(ftrunc f32:$s), (F32INT_aau $s, 3)>;
def : Pat<(fround f32:$s), (F32INT_aau $s, 4)>;

def : Pat<(SameTypes<"TO_SIGNED", 1> f32:$s), (F32TOI32_aa $s)>;
def : Pat<(SameTypes<"TO_UNSIGNED", 1> f32:$s), (F32TOUI32_aa $s)>;
def : Pat<(SameTypes<"FROM_SIGNED", 1> f32:$s), (F32FROMI32_aa $s)>;
def : Pat<(SameTypes<"FROM_UNSIGNED", 1> f32:$s), (F32FROMUI32_aa $s)>;
def : Pat<(f32 (fpextend f16:$s)), (F16TOF32_aa $s)>;
def : Pat<(v2f32 (fpextend v2f16:$s)), (F16V2TOF32_da $s)>;
def : Pat<(f16 (fpround f32:$s)), (F32TOF16_aa $s)>;
def : Pat<(v2f16 (fpround v2f32:$s)), (F32V2TOF16_ad $s)>;
