"""Writes small DMN models for tests."""

from xml.sax.saxutils import escape, quoteattr

from lab import dmn

DMN = "https://www.omg.org/spec/DMN/20230324/MODEL/"


def attributes(given):
    return "".join(f" {key}={quoteattr(str(value))}" for key, value in given.items() if value)


def text(tag, content, **given):
    return f"<{tag}{attributes(given)}><text>{escape(content)}</text></{tag}>"


def literal(content, **given):
    return text("literalExpression", content, **given)


def table(policy, inputs, rules, *, outputs=("out",), ids=None):
    """A rule is `cell | cell -> output | output`. A column is a name, or a dict with extras."""
    policy, _, aggregation = policy.partition(":")
    parts = [f"<decisionTable{attributes({'hitPolicy': policy, 'aggregation': aggregation})}>"]
    for column in inputs:
        column = column if isinstance(column, dict) else {"name": column}
        header = text("inputExpression", column["name"], typeRef=column.get("type"))
        allowed = text("inputValues", column["allowed"]) if "allowed" in column else ""
        parts.append(f"<input>{header}{allowed}</input>")
    for column in outputs:
        column = column if isinstance(column, dict) else {"name": column}
        allowed = text("outputValues", column["allowed"]) if "allowed" in column else ""
        default = text("defaultOutputEntry", column["default"]) if "default" in column else ""
        named = attributes({"name": column.get("name"), "typeRef": column.get("type")})
        parts.append(f"<output{named}>{allowed}{default}</output>")
    for number, rule in enumerate(rules):
        tests, results = rule.split("->")
        cells = [text("inputEntry", cell.strip()) for cell in tests.split("|")]
        cells += [text("outputEntry", cell.strip()) for cell in results.split("|")]
        parts.append(f"\n<rule{attributes({'id': ids and ids[number]})}>{''.join(cells)}</rule>")
    return "".join(parts) + "</decisionTable>"


def context(result=None, **entries):
    named = [f'<variable name="{name}"/>{logic}' for name, logic in entries.items()]
    rows = [f"<contextEntry>{row}</contextEntry>" for row in [*named, result] if row]
    return f"<context>{''.join(rows)}</context>"


def requirements(needs):
    return "".join(
        f'<informationRequirement><requiredDecision href="{need if "#" in need else "#" + need}"/>'
        "</informationRequirement>"
        for need in needs
    )


def decision(name, logic="", *, needs=(), type=None, id=None):
    logic = logic if logic.startswith("<") or not logic else literal(logic)
    variable = f"<variable{attributes({'name': name, 'typeRef': type})}/>"
    start = f"\n<decision{attributes({'name': name, 'id': id or name})}>"
    return f"{start}{variable}{requirements(needs)}{logic}</decision>"


def input_data(name, type=None):
    variable = f"<variable{attributes({'name': name, 'typeRef': type})}/>"
    return f'\n<inputData name="{name}" id="{name}">{variable}</inputData>'


def knowledge(name, parameters, logic, *, kind=None):
    logic = logic if logic.startswith("<") else literal(logic)
    formal = "".join(f'<formalParameter name="{parameter}"/>' for parameter in parameters)
    body = f"<encapsulatedLogic{attributes({'kind': kind})}>{formal}{logic}</encapsulatedLogic>"
    return f'\n<businessKnowledgeModel name="{name}" id="{name}">{body}</businessKnowledgeModel>'


def service(name, outputs, inputs=(), decisions=()):
    lists = {"outputDecision": outputs, "inputDecision": decisions, "inputData": inputs}
    inner = "".join(f'<{tag} href="#{id}"/>' for tag, ids in lists.items() for id in ids)
    return f'\n<decisionService name="{name}" id="{name}">{inner}</decisionService>'


def item(name, type=None, *, allowed=None, many=False, tag="itemDefinition", **components):
    inner = f"<typeRef>{type}</typeRef>" if type else ""
    inner += text("allowedValues", allowed) if allowed else ""
    inner += "".join(item(key, value, tag="itemComponent") for key, value in components.items())
    return f"<{tag}{attributes({'name': name, 'isCollection': many and 'true'})}>{inner}</{tag}>"


def imported(name, namespace, location=None):
    given = {"name": name, "namespace": namespace, "locationURI": location, "importType": DMN}
    return f"<import{attributes(given)}/>"


def xml(*members, namespace="urn:test", **given):
    start = f'<definitions xmlns="{DMN}"{attributes({"namespace": namespace, **given})}>'
    return f"{start}{''.join(members)}</definitions>".encode()


def model(*members, names=(), **given):
    return dmn.parse(xml(*members, **given), "model.dmn", names=names)


def table_model(policy, inputs, rules, **given):
    """A model whose one decision, `D`, is that table. Rule 1 is on line 3."""
    return model(decision("D", table(policy, inputs, rules, **given)))
