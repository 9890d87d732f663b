; Shared by C and C++. The name lies at the bottom of a @declarator, under any pointers and parameters.
(function_definition declarator: (_) @declarator) @function
(struct_specifier name: (_) @declarator body: (_)) @struct
(union_specifier name: (_) @name body: (_)) @union
(enum_specifier name: (_) @name body: (_)) @enum
(enumerator name: (_) @name) @constant
(type_definition declarator: (_) @declarator) @type
(preproc_def name: (_) @name value: (_)) @constant
(preproc_function_def name: (_) @name) @macro
(declaration declarator: (init_declarator) @declarator) @variable
(declaration declarator: [(function_declarator) (pointer_declarator (function_declarator))] @declarator) @declaration
