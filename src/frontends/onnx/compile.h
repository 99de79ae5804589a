/* A model as an executable, for `ipusim run` and for sessions. */
#pragma once

#include "src/executable/executable.h"
#include "src/frontends/onnx/model.h"

struct json_t;

/* What a compiled model demands of an input beyond its type. */
struct input_rule {
    const char *name; /* not owned */
    bool is_folded;   /* its value is compiled in, and the executable has no such tensor */
    struct index_check *index_checks;
    uint64_t period; /* the elements that each check covers; it starts again after them */
};

/* Starts as {0}. */
struct compiled_model {
    ipusim_executable *executable;
    ARRAY(struct input_rule) rules;
};

/* Refuses a model for its operators, opset or types of inputs, which is known without compiling. */
bool onnx_check(const struct ipusim_model *model, struct error *error);
/* Free the result whatever happens. */
bool onnx_compile(const struct ipusim_model *model, const struct sim_target *target,
                  const struct onnx_options *options, struct compiled_model *compiled,
                  struct error *error);
void compiled_model_free(struct compiled_model *compiled);
/* Null if there is no such input. */
const struct input_rule *compiled_model_rule(const struct compiled_model *compiled,
                                             const char *name);

/* input_rule.c. With `by_sample`, the rule suits any number of samples along the first axis, in any
 * order. False means that memory ran out. Free the rule whatever happens. */
bool input_rule_make(struct input_rule *rule, const char *name, const struct onnx_port *port,
                     bool by_sample);
void input_rule_free(struct input_rule *rule);
/* Refuses indices that are out of range. */
bool input_rule_check(const struct input_rule *rule, const struct npy_array *array,
                      struct error *error);

/* front_end.c */
bool onnx_recognises(const char *path, const void *bytes, size_t size);

/* describe.c: adds what `ipusim inspect` says of a model to the document. */
bool onnx_describe(const char *path, const struct buffer *contents,
                   const ipusim_load_options *options, struct json_t *document,
                   struct error *error);
