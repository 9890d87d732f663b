; Shared by JavaScript, TypeScript and TSX.
(class_declaration name: (_) @name) @class
(function_declaration name: (_) @name) @function
(generator_function_declaration name: (_) @name) @function
(method_definition name: (_) @name) @method
(variable_declarator name: (identifier) @name value: (class)) @class
(variable_declarator name: (identifier) @name
  value: [(arrow_function) (function_expression) (generator_function)]) @function
(pair key: (property_identifier) @name value: [(arrow_function) (function_expression)]) @function
(assignment_expression
  left: (member_expression
    object: (member_expression object: (identifier) @owner property: (_) @_link) property: (_) @name)
  right: [(arrow_function) (function_expression)]
  (#eq? @_link "prototype")) @method
(assignment_expression left: (member_expression property: (_) @name)
  right: [(arrow_function) (function_expression)]) @function
(variable_declarator name: (identifier) @name) @variable
(call_expression function: (identifier) @_runner
  arguments: (arguments . (string (string_fragment) @name) [(arrow_function) (function_expression)])
  (#any-of? @_runner "describe" "it" "test")) @test
