(class_specifier name: (_) @declarator body: (_)) @class
(namespace_definition name: (_) @declarator) @namespace
(alias_declaration name: (_) @name) @type
(concept_definition name: (_) @name) @type
(field_declaration declarator: [
  (function_declarator) (pointer_declarator (function_declarator)) (reference_declarator (function_declarator))
] @declarator) @declaration
(field_declaration declarator: (field_identifier) @name default_value: (_)) @variable
