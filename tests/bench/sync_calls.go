//go:build linux

package main

import (
	"github.com/siderolabs/talos/pkg/machinery/resources/block"
	"github.com/siderolabs/talos/pkg/machinery/resources/cluster"
	"github.com/siderolabs/talos/pkg/machinery/resources/config"
	hardwareres "github.com/siderolabs/talos/pkg/machinery/resources/hardware"
	"github.com/siderolabs/talos/pkg/machinery/resources/k8s"
	"github.com/siderolabs/talos/pkg/machinery/resources/network"
	"github.com/siderolabs/talos/pkg/machinery/resources/runtime"
)

// resourceQuery is for one resource, or without an id for all of a kind.
type resourceQuery struct{ namespace, kind, id string }

var (
	discoveryQuery = resourceQuery{cluster.NamespaceName, cluster.MemberType, ""}
	// savedConfigQuery finds nothing on a node that has no staged config.
	savedConfigQuery = resourceQuery{config.NamespaceName, config.MachineConfigType, config.PersistentID}
)

// memberQueries are the resources that a sync reads of every member.
var memberQueries = []resourceQuery{
	{hardwareres.NamespaceName, hardwareres.SystemInformationType, hardwareres.SystemInformationID},
	{hardwareres.NamespaceName, hardwareres.ProcessorType, ""},
	{hardwareres.NamespaceName, hardwareres.MemoryModuleType, ""},
	{runtime.NamespaceName, runtime.MachineStatusType, runtime.MachineStatusID},
	{runtime.NamespaceName, runtime.SecurityStateType, runtime.SecurityStateID},
	{runtime.NamespaceName, runtime.ExtensionStatusType, ""},
	{block.NamespaceName, block.DiskType, ""},
	{block.NamespaceName, block.SystemDiskType, block.SystemDiskID},
	{block.NamespaceName, block.VolumeStatusType, ""},
	{network.NamespaceName, network.HostnameStatusType, network.HostnameID},
	{network.NamespaceName, network.LinkStatusType, ""},
	{network.NamespaceName, network.AddressStatusType, ""},
	{network.ConfigNamespaceName, network.AddressSpecType, ""},
	{network.NamespaceName, network.NodeAddressType, network.FilteredNodeAddressID(network.NodeAddressCurrentID, k8s.NodeAddressFilterOnlyK8s)},
	{network.NamespaceName, network.RouteStatusType, ""},
	{network.NamespaceName, network.ResolverStatusType, network.ResolverID},
	{network.NamespaceName, network.TimeServerStatusType, network.TimeServerID},
	{config.NamespaceName, config.MachineTypeType, config.MachineTypeID},
	{k8s.NamespaceName, k8s.NodenameType, k8s.NodenameID},
	savedConfigQuery,
}

// kubernetesPaths are what a sync reads of Kubernetes.
var kubernetesPaths = []string{"/api/v1/nodes", "/version"}
