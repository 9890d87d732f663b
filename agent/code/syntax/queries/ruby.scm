(class name: [(constant) @name (scope_resolution scope: (_) @owner name: (_) @name)]) @class
(module name: [(constant) @name (scope_resolution scope: (_) @owner name: (_) @name)]) @module
(method name: (_) @name) @function
(singleton_method name: (_) @name) @method
(assignment left: (constant) @name) @constant
