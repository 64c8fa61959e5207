"""The machines and points as nodes, whose ids follow from their names alone."""

from collections.abc import Iterable
from datetime import UTC, datetime

import asyncua
from asyncua import ua

from hi_edge.config.settings import Config
from hi_edge.opcua import variables
from hi_edge.opcua.values import Value, Values
from hi_edge.opcua.variables import EngineeringUnit, Variable

NAMESPACE = "urn:hi-edge:plant:1"
NODE = "node"
_INDEX = 2  # after the standard's own and the server's
_UNECE = "http://www.opcfoundation.org/UA/units/un/cefact"
_UNKNOWN = Value(None, ua.StatusCodes.BadWaitingForInitialData)


def machine_path(name: str) -> str:
    return f"machines/{name}"


def point_path(name: str) -> str:
    """It holds no machine, so that a point keeps its ids when the machines are rearranged."""
    return f"points/{name}"


def node_id(*path: str) -> ua.NodeId:
    return ua.NodeId("/".join(path), _INDEX)


def data_value(variable: Variable, value: Value) -> ua.DataValue:
    now = datetime.now(UTC)
    return ua.DataValue(
        ua.Variant() if value.value is None else ua.Variant(value.value, variable.type),
        StatusCode=ua.StatusCode(value.code),
        SourceTimestamp=value.time or now,
        ServerTimestamp=now,
    )


class AddressSpace:
    """Adds the nodes to a server, and keeps their values.

    Attributes:
        machines: The names of each one's points.
    """

    def __init__(self, server: asyncua.Server, config: Config) -> None:
        self.machines: dict[str, list[str]] = {}
        for point in config.point:
            self.machines.setdefault(config.machine_of(point).name, []).append(point.name)
        self._server = server
        self._shown: dict[tuple[str, str], Value] = {}

    async def build(self) -> None:
        await self._server.register_namespace(NAMESPACE)
        objects = ua.NodeIds.ObjectsFolder
        await self._add_object(objects, NODE, "Node", variables.OF_THE_NODE)
        folder = await self._add_object(objects, "machines", "Machines")
        for name, points in self.machines.items():
            path = machine_path(name)
            machine = await self._add_object(folder, path, name, variables.OF_A_MACHINE)
            own = await self._add_object(machine, f"{path}/Points", "Points")
            for point in points:
                await self._add_object(own, point_path(point), point, variables.OF_A_POINT)

    async def show(self, path: str, values: Values) -> None:
        """Write those of an object's values that have changed."""
        for variable, value in values.items():
            before = self._shown.get((path, variable.name))
            if value == before:
                continue
            if variable.states and before and _changes_status(before, value):
                # asyncua's deadband filter drops a change of status unless the number changes too.
                await self._write(path, variable, _UNKNOWN)
            await self._write(path, variable, value)
            self._shown[path, variable.name] = value

    async def _write(self, path: str, variable: Variable, value: Value) -> None:
        own = node_id(path, variable.name)
        (await self._server.iserver.write_attribute_value(own, data_value(variable, value))).check()

    async def _add_object(
        self, parent: ua.NodeId, path: str, name: str, members: Iterable[Variable] = ()
    ) -> ua.NodeId:
        kind = ua.NodeIds.BaseObjectType if members else ua.NodeIds.FolderType
        attributes = ua.ObjectAttributes(DisplayName=ua.LocalizedText(name))
        self._add(parent, ua.NodeIds.Organizes, path, name, kind, attributes)
        for variable in members:
            self._add_variable(path, variable)
        await self.show(path, dict.fromkeys(members, _UNKNOWN))
        return node_id(path)

    def _add_variable(self, parent: str, variable: Variable) -> None:
        path, properties = f"{parent}/{variable.name}", []
        kind = ua.NodeIds.BaseDataVariableType
        if variable.unit:
            kind = ua.NodeIds.AnalogUnitType
            unit = ua.Variant.from_python(_information(variable.unit))
            properties.append(("EngineeringUnits", ua.NodeIds.EUInformation, unit))
        if variable.range:
            kind = ua.NodeIds.AnalogUnitRangeType
            ends = ua.Variant.from_python(ua.Range(*variable.range))
            properties.append(("EURange", ua.NodeIds.Range, ends))
        if variable.states:
            kind = ua.NodeIds.MultiStateDiscreteType
            names = ua.Variant.from_python([ua.LocalizedText(each) for each in variable.states])
            properties.append(("EnumStrings", ua.NodeIds.LocalizedText, names))
        own = _readable(variable.name, ua.NodeId(variable.type.value), ua.Variant())
        own.Description = ua.LocalizedText(variable.description)
        if variable == variables.EVENT:
            own.Historizing = True
            own.AccessLevel = own.UserAccessLevel = (
                own.AccessLevel | ua.AccessLevel.HistoryRead.mask
            )
        self._add(node_id(parent), ua.NodeIds.HasComponent, path, variable.name, kind, own)
        for name, data_type, value in properties:
            self._add(
                *(node_id(path), ua.NodeIds.HasProperty, f"{path}/{name}", name),
                *(ua.NodeIds.PropertyType, _readable(name, data_type, value)),
            )

    def _add(
        self,
        parent: ua.NodeId,
        reference: ua.NodeId,
        path: str,
        name: str,
        kind: ua.NodeId,
        attributes: ua.ObjectAttributes | ua.VariableAttributes,
    ) -> None:
        is_object = isinstance(attributes, ua.ObjectAttributes)
        item = ua.AddNodesItem(
            ParentNodeId=parent,
            ReferenceTypeId=reference,
            RequestedNewNodeId=node_id(path),
            # Clients look for a property under its standard name, which is in namespace 0.
            BrowseName=ua.QualifiedName(name, 0 if kind == ua.NodeIds.PropertyType else _INDEX),
            NodeClass=ua.NodeClass.Object if is_object else ua.NodeClass.Variable,
            NodeAttributes=attributes,
            TypeDefinition=kind,
        )
        self._server.iserver.node_mgt_service.add_nodes([item])[0].StatusCode.check()


def _changes_status(one: Value, other: Value) -> bool:
    return one.code != other.code and None not in (one.value, other.value)


def _readable(name: str, data_type: ua.NodeId, value: ua.Variant) -> ua.VariableAttributes:
    return ua.VariableAttributes(
        DisplayName=ua.LocalizedText(name),
        Value=value,
        DataType=data_type,
        ValueRank=ua.ValueRank.OneDimension if value.is_array else ua.ValueRank.Scalar,
        AccessLevel=ua.AccessLevel.CurrentRead.mask,
        UserAccessLevel=ua.AccessLevel.CurrentRead.mask,
    )


def _information(unit: EngineeringUnit) -> ua.EUInformation:
    number = int.from_bytes(unit.code.encode())
    return ua.EUInformation(
        _UNECE, number, ua.LocalizedText(unit.symbol), ua.LocalizedText(unit.name)
    )
