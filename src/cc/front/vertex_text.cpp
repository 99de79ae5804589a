#include "vertex_text.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/AST/RecordLayout.h>
#include <clang/Basic/SourceManager.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Regex.h>

using namespace clang;

namespace tile {
namespace {

std::string qualified_name(const NamedDecl &declaration);

std::string type_name(QualType type, const ASTContext &context) {
    type = type.getCanonicalType();
    std::string prefix = type.isConstQualified() ? "const " : "";
    if (type->isHalfType())
        return prefix + "half";
    if (const TagDecl *tag = type->getAsTagDecl())
        return prefix + qualified_name(*tag);
    if (const auto *vector = type->getAs<VectorType>()) {
        std::string element = type_name(vector->getElementType(), context);
        if (StringRef(element).startswith("unsigned "))
            element.replace(0, strlen("unsigned "), "u");
        return prefix + element + std::to_string(vector->getNumElements());
    }
    return type.getAsString(context.getPrintingPolicy());
}

const EnumConstantDecl *enumerator_of(const TemplateArgument &argument) {
    if (const auto *type = argument.getIntegralType()->getAs<EnumType>())
        for (const EnumConstantDecl *enumerator : type->getDecl()->enumerators())
            if (llvm::APSInt::isSameValue(enumerator->getInitVal(), argument.getAsIntegral()))
                return enumerator;
    return nullptr;
}

std::string value_name(const TemplateArgument &argument) {
    if (argument.getIntegralType()->isBooleanType())
        return argument.getAsIntegral().getBoolValue() ? "true" : "false";
    const EnumConstantDecl *enumerator = enumerator_of(argument);
    return enumerator ? qualified_name(*enumerator) : toString(argument.getAsIntegral(), 10);
}

void name_arguments(ArrayRef<TemplateArgument> arguments, const ASTContext &context,
                    std::vector<std::string> &names) {
    for (const TemplateArgument &argument : arguments) {
        if (argument.getKind() == TemplateArgument::Pack) {
            name_arguments(argument.pack_elements(), context, names);
        } else if (argument.getKind() == TemplateArgument::Type) {
            names.push_back(type_name(argument.getAsType(), context));
        } else if (argument.getKind() == TemplateArgument::Integral) {
            names.push_back(value_name(argument));
        } else {
            llvm::raw_string_ostream name(names.emplace_back());
            argument.print(context.getPrintingPolicy(), name, false);
        }
    }
}

/* Leaves out the scopes that a program need not or cannot write. */
std::string qualified_name(const NamedDecl &declaration) {
    std::string name = declaration.getNameAsString();
    if (const auto *tag = dyn_cast<TagDecl>(&declaration); tag && tag->getTypedefNameForAnonDecl())
        name = tag->getTypedefNameForAnonDecl()->getNameAsString();
    if (const auto *instance = dyn_cast<ClassTemplateSpecializationDecl>(&declaration)) {
        std::vector<std::string> arguments;
        name_arguments(instance->getTemplateArgs().asArray(), declaration.getASTContext(),
                       arguments);
        name += "<" + llvm::join(arguments, ",") + ">";
    }
    for (const DeclContext *scope = declaration.getDeclContext(); scope;
         scope = scope->getParent()) {
        const auto *named = dyn_cast<NamedDecl>(scope);
        if (named && named->getIdentifier() && !scope->isTransparentContext() &&
            !scope->isInlineNamespace())
            return qualified_name(*named) + "::" + name;
    }
    return name;
}

std::string opaque_type(QualType type, const ASTContext &context) {
    TypeInfoChars info = context.getTypeInfoInChars(type.getCanonicalType());
    return "Struct<" + std::to_string(info.Width.getQuantity()) + ", " +
           std::to_string(info.Align.getQuantity()) + ">";
}

std::string field_type(QualType type, const ASTContext &context);

std::string vector_type(const ClassTemplateSpecializationDecl &vector) {
    enum { ELEMENT, LAYOUT, ALIGNMENT, INTERLEAVED };
    const ASTContext &context = vector.getASTContext();
    const TemplateArgumentList &arguments = vector.getTemplateArgs();
    const EnumConstantDecl *layout = enumerator_of(arguments[LAYOUT]);
    uint64_t alignment = std::max<uint64_t>(arguments[ALIGNMENT].getAsIntegral().getZExtValue(), 1);
    return vector.getNameAsString() + "<" + field_type(arguments[ELEMENT].getAsType(), context) +
           ", " + (layout ? layout->getNameAsString() : "?") + ", " + std::to_string(alignment) +
           ", " + value_name(arguments[INTERLEAVED]) + ">";
}

std::string class_type(const CXXRecordDecl &record, QualType type) {
    const ASTContext &context = record.getASTContext();
    StringRef name = record.getName();
    const auto *instance = dyn_cast<ClassTemplateSpecializationDecl>(&record);
    if (instance && is_from_poplar(record)) {
        if (name == "Vector" || name == "VectorList")
            return vector_type(*instance);
        if (name == "Input" || name == "Output" || name == "InOut")
            return name.str() + "<" +
                   field_type(instance->getTemplateArgs()[0].getAsType(), context) + ">";
    }
    if (context.getSourceManager().isInSystemHeader(record.getLocation())) {
        if (name == "quarter")
            return "quarter";
        if (name == "rptsize_t")
            return "unsigned short";
    }
    return opaque_type(type, context);
}

std::string field_type(QualType type, const ASTContext &context) {
    type = type.getCanonicalType().getUnqualifiedType();
    if (const auto *enumeration = type->getAs<EnumType>())
        return field_type(enumeration->getDecl()->getIntegerType(), context);
    if (const CXXRecordDecl *record = type->getAsCXXRecordDecl())
        return class_type(*record, type);
    if (const ConstantArrayType *array = context.getAsConstantArrayType(type))
        return "Array<" + field_type(array->getElementType(), context) + ", " +
               toString(array->getSize(), 10, false) + ">";
    if (type->isBuiltinType() && type->isIntegerType() && !type->isBooleanType() &&
        !type->isCharType() && type->isAnyCharacterType())
        type =
            context.getIntTypeForBitwidth(context.getTypeSize(type), type->isSignedIntegerType());
    if (type->isFloat16Type())
        return "half";
    if (type == context.LongDoubleTy)
        return "double";
    return type->isBuiltinType() && type->isArithmeticType() ? type_name(type, context)
                                                             : opaque_type(type, context);
}

/* A field that leads to FP8 elements ends with the address of their metadata. */
bool has_metadata(QualType type) {
    const CXXRecordDecl *record = type->getAsCXXRecordDecl();
    auto is_metadata = [](const FieldDecl *field) { return field->getName() == "__metadata"; };
    auto base_has_it = [](const CXXBaseSpecifier &base) { return has_metadata(base.getType()); };
    return record && (llvm::any_of(record->fields(), is_metadata) ||
                      llvm::any_of(record->bases(), base_has_it));
}

class MemberWriter {
  public:
    explicit MemberWriter(const ASTContext &context) : context(context) {}

    std::string write(const CXXRecordDecl &vertex) {
        if (vertex.isDynamicClass()) {
            report(vertex, DiagnosticsEngine::Warning,
                   "%0 cannot be used as a vertex: no constructor runs to set up what is virtual");
            return "    problem(\"it has a virtual function or base\");\n";
        }
        const ASTRecordLayout &layout = context.getASTRecordLayout(&vertex);
        out << "    state(" << layout.getSize().getQuantity() << ", "
            << layout.getAlignment().getQuantity() << ");\n";
        add_class(vertex, 0);
        for (const auto &[owner, constraint] : constraints)
            add_constraint(*owner, constraint);
        return text;
    }

  private:
    template <unsigned N>
    DiagnosticBuilder report(const NamedDecl &subject, DiagnosticsEngine::Level level,
                             const char (&format)[N]) {
        DiagnosticsEngine &diagnostics = context.getDiagnostics();
        return diagnostics.Report(subject.getLocation(), diagnostics.getCustomDiagID(level, format))
               << &subject;
    }

    void add_class(const CXXRecordDecl &record, int64_t start) {
        const ASTRecordLayout &layout = context.getASTRecordLayout(&record);
        for (const CXXBaseSpecifier &base : record.bases()) {
            const CXXRecordDecl *parent = base.getType()->getAsCXXRecordDecl();
            add_class(*parent, start + layout.getBaseClassOffset(parent).getQuantity());
        }
        for (const FieldDecl *field : record.fields()) {
            uint64_t bits = layout.getFieldOffset(field->getFieldIndex());
            add_field(*field, start + static_cast<int64_t>(bits / context.getCharWidth()));
        }
        for (const AnnotateAttr *note : record.specific_attrs<AnnotateAttr>())
            if (StringRef constraint = note->getAnnotation();
                constraint.consume_front(constraint_mark))
                constraints.emplace_back(&record, constraint);
    }

    /* What the host cannot name stays zero. */
    void add_field(const FieldDecl &field, int64_t offset) {
        if (!field.getIdentifier() || field.isBitField() || field.isZeroSize(context) ||
            context.getTypeSize(field.getType()) == 0)
            return;
        std::string type = field_type(field.getType(), context);
        if (!types.try_emplace(field.getName(), type).second)
            report(field, DiagnosticsEngine::Error, "the vertex has two fields named %0");
        if (field.hasInClassInitializer())
            report(field, DiagnosticsEngine::Warning,
                   "the initializer of %0 has no effect: a vertex's state comes from the host");
        out << "    " << type << " " << field.getName() << " at(" << offset << ");\n";
        if (has_metadata(field.getType())) {
            int64_t end = offset + context.getTypeSizeInChars(field.getType()).getQuantity();
            out << "    Input<unsigned char> " << field.getName() << "_metadata at("
                << end - context.getTypeSizeInChars(context.VoidPtrTy).getQuantity() << ");\n";
        }
    }

    void add_constraint(const CXXRecordDecl &owner, StringRef constraint) {
        static const llvm::Regex pair("^(elem|region)\\(\\*+([^()*]+)\\)!=\\1\\(\\*+([^()*]+)\\)$");
        static const llvm::Regex single("^(upper)\\(\\*+([^()*]+)\\)$");
        std::string compact = constraint.str();
        llvm::erase_if(compact, llvm::isSpace);
        SmallVector<StringRef> parts;
        if (!pair.match(compact, &parts) && !single.match(compact, &parts)) {
            report(owner, DiagnosticsEngine::Error,
                   "the constraint '%1' of %0 is not like elem(*a) != elem(*b), "
                   "region(*a) != region(*b) or upper(*a)")
                << constraint;
            return;
        }
        for (StringRef field : llvm::drop_begin(parts, 2)) {
            std::string type = types.lookup(field);
            if (type.find('<') == std::string::npos || StringRef(type).startswith("Struct") ||
                StringRef(type).startswith("Array"))
                report(owner, DiagnosticsEngine::Error,
                       "the constraint '%1' names '%2', which is no Input, Output, InOut or Vector "
                       "of %0")
                    << constraint << field;
        }
        out << "    " << compact << ";\n";
    }

    const ASTContext &context;
    std::string text;
    llvm::raw_string_ostream out{text};
    llvm::StringMap<std::string> types;
    std::vector<std::pair<const CXXRecordDecl *, StringRef>> constraints;
};

} // namespace

bool is_from_poplar(const NamedDecl &declaration) {
    const auto *scope = dyn_cast<NamespaceDecl>(declaration.getDeclContext());
    return scope && scope->getName() == "poplar" && scope->getParent()->isTranslationUnit();
}

std::string vertex_name(const CXXRecordDecl &vertex) { return qualified_name(vertex); }

std::string entry_symbol(StringRef name) {
    std::string symbol = "__runCodelet_";
    bool is_in_arguments = false;
    for (char character : name) {
        is_in_arguments |= character == '<';
        if (character == '<' || (character == '_' && is_in_arguments))
            symbol += "___";
        else if (character != '>')
            symbol += llvm::isAlnum(character) ? character : '_';
    }
    return symbol;
}

std::string describe_members(const CXXRecordDecl &vertex) {
    return MemberWriter(vertex.getASTContext()).write(vertex);
}

} // namespace tile
