/* Accesses that the tile lacks: stores narrower than a word, and vectors that are not aligned. */
#include "llvm/Support/KnownBits.h"

#include "src/cc/colossus/subtarget.h"

namespace colossus {
namespace {

bool is_native(const LSBaseSDNode &access) {
    EVT type = access.getMemoryVT();
    return access.getAlign() >= type.getStoreSize() && (in_aux(type) || type.getSizeInBits() == 32);
}

SDValue load_part(const LoadSDNode &load, EVT type, unsigned offset, const Nodes &make) {
    return make.graph.getLoad(
        type, make.place, load.getChain(),
        make.graph.getObjectPtrOffset(make.place, load.getBasePtr(), TypeSize::Fixed(offset)),
        load.getPointerInfo().getWithOffset(offset), load.getOriginalAlign(),
        load.getMemOperand()->getFlags(), load.getAAInfo());
}

SDValue store_part(const StoreSDNode &store, SDValue value, unsigned offset, const Nodes &make) {
    return make.graph.getStore(
        store.getChain(), make.place, value,
        make.graph.getObjectPtrOffset(make.place, store.getBasePtr(), TypeSize::Fixed(offset)),
        store.getPointerInfo().getWithOffset(offset), store.getOriginalAlign(),
        store.getMemOperand()->getFlags(), store.getAAInfo());
}

/* Where in its word the access lies, if that is known. */
std::optional<unsigned> byte_in_word(const StoreSDNode &store, const Nodes &make) {
    if (store.getOriginalAlign() >= 4)
        return store.getSrcValueOffset() & 3;
    KnownBits bits = make.graph.computeKnownBits(store.getBasePtr()).trunc(2);
    if (bits.isConstant())
        return bits.getConstant().getZExtValue();
    return std::nullopt;
}

SDValue lower_narrow_store(const StoreSDNode &store, const Nodes &make) {
    SDValue address = store.getBasePtr(), value = store.getValue();
    std::optional<unsigned> byte = byte_in_word(store, make);
    SDValue word = byte ? make(ISD::ADD, address, make.integer(-int64_t{*byte}))
                        : make(ISD::AND, address, make.integer(~3));
    auto pseudo = [&](unsigned opcode, auto... operands) {
        SDValue all[] = {word, operands..., store.getChain()};
        return SDValue(make.graph.getMachineNode(opcode, make.place, MVT::Other, all), 0);
    };
    if (store.getMemoryVT() == MVT::i8) {
        SDValue shift =
            byte ? make.integer(8 * *byte)
                 : make(ISD::AND, make(ISD::SHL, address, make.integer(3)), make.integer(31));
        return pseudo(Colossus::STORE_BITS,
                      make(ISD::SHL, make(ISD::AND, value, make.integer(255)), shift),
                      make(ISD::SHL, make.integer(255), shift));
    }
    if (byte)
        return pseudo(in_aux(value.getValueType()) ? Colossus::STORE_KNOWN_HALF_Aux
                                                   : Colossus::STORE_KNOWN_HALF_Main,
                      value, make.immediate(*byte / 2));
    return pseudo(Colossus::STORE_HALF, make.retype(MVT::i32, value),
                  make(ISD::XOR, address, make.integer(2)),
                  make(ISD::AND, address, make.integer(2)));
}

} // namespace

SDValue lower_load(SDValue operation, const Nodes &make) {
    auto &load = *cast<LoadSDNode>(operation);
    EVT type = load.getValueType(0);
    if (is_native(load))
        return operation;
    if (type.getSizeInBits() == 64 || (type == MVT::v2f16 && load.getAlign() == 2)) {
        MVT part = type == MVT::v2f16 ? MVT::f16 : word_type(type);
        SDValue low = load_part(load, part, 0, make);
        SDValue high = load_part(load, part, part.getStoreSize(), make);
        SDValue whole =
            part == MVT::f16 ? make.halves(type, low, 0, high, 0) : make(PAIR, type, low, high);
        return make.graph.getMergeValues(
            {whole, make(ISD::TokenFactor, low.getValue(1), high.getValue(1))}, make.place);
    }
    SDValue bits = make.graph.getExtLoad(ISD::EXTLOAD, make.place, MVT::i32, load.getChain(),
                                         load.getBasePtr(), MVT::getIntegerVT(type.getSizeInBits()),
                                         load.getMemOperand());
    return make.graph.getMergeValues({make.retype(type, bits), bits.getValue(1)}, make.place);
}

SDValue lower_store(SDValue operation, const Nodes &make) {
    auto &store = *cast<StoreSDNode>(operation);
    EVT type = store.getMemoryVT();
    SDValue value = store.getValue();
    bool is_aligned = store.getAlign() >= type.getStoreSize();
    if (type.getSizeInBits() < 32 && is_aligned)
        return lower_narrow_store(store, make);
    if (is_native(store))
        return operation;
    if (type.getSizeInBits() == 64)
        return make(ISD::TokenFactor,
                    store_part(store, make.word(word_type(type), value, 0), 0, make),
                    store_part(store, make.word(word_type(type), value, 1), 4, make));
    SDValue plain = make.graph.getTruncStore(
        store.getChain(), make.place, make.retype(MVT::i32, value), store.getBasePtr(),
        MVT::getIntegerVT(type.getSizeInBits()), store.getMemOperand());
    return make.graph.getTargetLoweringInfo().expandUnalignedStore(cast<StoreSDNode>(plain),
                                                                   make.graph);
}

void expand_narrow_store(MachineInstr &store) {
    MachineFunction &function = *store.getMF();
    Emitter emit(*store.getParent(), store, store.getDebugLoc());
    bool is_aux_value = store.getOpcode() == Colossus::STORE_KNOWN_HALF_Aux;
    auto fresh = [&] {
        return function.getRegInfo().createVirtualRegister(is_aux_value ? &Colossus::AuxRegClass
                                                                        : &Colossus::MainRegClass);
    };
    /* The word holds other objects too, so these accesses may alias any. */
    auto access = [&](const MachineInstrBuilder &instruction, Register base, int64_t offset) {
        instruction.addReg(base).addReg(main_zero).addImm(offset).addMemOperand(
            function.getMachineMemOperand(MachinePointerInfo(),
                                          instruction->mayLoad() ? MachineMemOperand::MOLoad
                                                                 : MachineMemOperand::MOStore,
                                          4, Align(4)));
        return instruction.getReg(0);
    };
    auto combine = [&](unsigned opcode, Register s, Register t) {
        return emit(opcode, fresh()).addReg(s).addReg(t).getReg(0);
    };
    Register word = store.getOperand(0).getReg(), value = store.getOperand(1).getReg(), merged;
    if (store.getOpcode() == Colossus::STORE_BITS) {
        Register old = access(emit(Colossus::LD32_mmmu, fresh()), word, 0);
        merged = combine(Colossus::OR_mmm,
                         combine(Colossus::ANDC_mmm, old, store.getOperand(2).getReg()), value);
    } else if (store.getOpcode() == Colossus::STORE_HALF) {
        Register other =
            access(emit(Colossus::LDZ16_mmmu, fresh()), store.getOperand(2).getReg(), 0);
        Register as_low = combine(Colossus::SORT4X16LO_mmm, value, other);
        Register as_high = combine(Colossus::SORT4X16LO_mmm, other, value);
        merged = emit(Colossus::MOVZ_mmm, fresh())
                     .addReg(as_low)
                     .addReg(store.getOperand(3).getReg())
                     .addReg(as_high)
                     .getReg(0);
    } else {
        bool is_high = store.getOperand(2).getImm();
        Register other =
            access(emit(is_aux_value ? Colossus::LDB16_ammu : Colossus::LDZ16_mmmu, fresh()), word,
                   !is_high);
        merged = combine(is_aux_value ? Colossus::SORT4X16LO_aaa : Colossus::SORT4X16LO_mmm,
                         is_high ? other : value, is_high ? value : other);
    }
    access(emit(is_aux_value ? Colossus::ST32_ammu : Colossus::ST32_mmmu).addReg(merged), word, 0);
}

} // namespace colossus
