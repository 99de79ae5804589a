let Namespace = "Colossus" in {

def low_word : SubRegIndex<32>;
def high_word : SubRegIndex<32, 32>;
def low_pair : SubRegIndex<64>;
def high_pair : SubRegIndex<64, 64>;

class Group<string name, list<SubRegIndex> indices, list<Register> parts>
    : RegisterWithSubRegs<name, parts> {
  let SubRegIndices = indices;
  let CoveredBySubRegs = 1;
}

foreach n = 0-15 in {
  def M#n : Register<"$m" # n>, DwarfRegNum<[n]> { let isConstant = !ge(n, 12); }
  def A#n : Register<"$a" # n>, DwarfRegNum<[!add(16, n)]> { let isConstant = !ge(n, 14); }
}

class Pair<string file, string prefix, int n>
    : Group<prefix # n # ":" # !add(n, 1), [low_word, high_word],
            [!cast<Register>(file # n), !cast<Register>(file # !add(n, 1))]>;

foreach n = [0, 2, 4, 6, 8] in
  def M#n#_#!add(n, 1) : Pair<"M", "$m", n>;
foreach n = [0, 2, 4, 6, 14] in
  def A#n#_#!add(n, 1) : Pair<"A", "$a", n> { let isConstant = !eq(n, 14); }

def A0_3 : Group<"$a0:3", [low_pair, high_pair], [A0_1, A2_3]>;
def A4_7 : Group<"$a4:7", [low_pair, high_pair], [A4_5, A6_7]>;

}

// A scalar half is the low half of its register. The high half is usually a copy of it.
def Main : RegisterClass<"Colossus", [i32, v2i16], 32, (sequence "M%u", 0, 15)>;
def MainPair : RegisterClass<"Colossus", [v2i32, v4i16], 64, (add M0_1, M2_3, M4_5, M6_7, M8_9)>;
def Aux : RegisterClass<"Colossus", [f32, f16, v2f16], 32, (add (sequence "A%u", 0, 7), A14, A15)>;
def AuxPair : RegisterClass<"Colossus", [v2f32, v4f16], 64, (add A0_1, A2_3, A4_5, A6_7, A14_15)>;
// Only inline assembly has values of this size; other code splits them.
def AuxQuad : RegisterClass<"Colossus", [untyped], 64, (add A0_3, A4_7)> { let Size = 128; }

// Where the target of a tail call is safe from the epilogue.
def Scratch : RegisterClass<"Colossus", [i32], 32, (sequence "M%u", 0, 6)>;
