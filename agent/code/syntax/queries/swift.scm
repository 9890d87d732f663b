(class_declaration declaration_kind: "struct" name: (type_identifier) @name) @struct
(class_declaration declaration_kind: "enum" name: (type_identifier) @name) @enum
(class_declaration declaration_kind: "extension" name: (user_type) @name) @extension
(class_declaration name: (type_identifier) @name) @class
(protocol_declaration name: (type_identifier) @name) @protocol
(function_declaration "func" . (simple_identifier) @name) @function
(protocol_function_declaration "func" . (simple_identifier) @name) @declaration
(init_declaration "init" @name) @constructor
(typealias_declaration "typealias" . (type_identifier) @name) @type
(enum_entry (simple_identifier) @name) @constant
(property_declaration name: (pattern (simple_identifier) @name) (computed_property)) @property
(property_declaration name: (pattern (simple_identifier) @name)) @variable
